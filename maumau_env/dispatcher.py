"""Plays a batch on to the next real choice in each of its games."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._engine import dispatch
from ._engine.dispatch import BY_RULE, RENEWING, ROUND, SKIPS, STOPPED, WAITING, WAVE, DispatchState
from ._engine.dispatch import CALLER as CALLER
from ._engine.state import NONE, Floats, Ints, Mask
from ._util.checks import as_flags, as_index, as_ints, as_seeds, writable
from .batch import Batch
from .cards import NUM_ACTIONS, NUM_CARDS
from .observation import OBSERVATION_SIZE

Skip = Literal["nothing", "forced", "routine"]
STRIDE = 64  # Moves in one go: more than almost any run of forced ones.


class Outcome(NamedTuple):
    """What came of a step, by game. A winner is -1 where nothing has ended.

    Examples:
        >>> loop = Dispatcher(Batch(num_games=2, seed=7))
        >>> loop.step(loop.batch.random_actions()).round_ended.tolist()
        [False, False]
    """

    rewards: Floats  # By seat: all that the batch has paid since the step before.
    winners: Ints  # Of the first match that ended in this step.
    round_winners: Ints  # Of the first round that did; -1 too if it was dealt again.
    round_points: Ints  # By seat, for that round: the winner's gain, and minus each other's loss.
    round_ended: NDArray[np.bool_]


class Question(NamedTuple):
    """The games in which one agent is to move, and what it sees of them, for `Dispatcher.ask`.

    Examples:
        >>> class FirstLegal(Dispatcher):
        ...     def ask(self, agent, question):
        ...         return question.masks.argmax(axis=1)
        >>> loop = FirstLegal(Batch("prsi", seeds=[1, 2]))
        >>> loop.appoint(0, "forced")
        >>> loop.seat([0, 1], seating=0)
        >>> loop.run()
        >>> loop.batch.finished.tolist()
        [True, True]
    """

    rows: Ints
    seats: Ints
    observations: Floats
    masks: Mask
    uniforms: NDArray[np.float64] | None


class Dispatcher:
    """Makes the moves that need no choice, in compiled code and with no observation written.

    By itself it leaves every choice to its caller. `maumau_agents.PlayLoop` extends it with agents.

    Args:
        batch: The games.
        skip: Which moves are made for the caller: `"nothing"`, `"forced"` ones, or with
            `"routine"` also the right call and every catch.
        one_round: Stop each game at the end of its round.
        lockstep: Ask the agents in the order of a batch whose games all move once in a step.
        record: Keep each match's actions for `moves`.
        rng_keys: One for each match, from which `random` and `greedy` then draw.

    Examples:
        >>> loop = Dispatcher(Batch(num_games=100, seed=7), skip="routine")
        >>> loop.run()
        >>> outcome = loop.step(loop.batch.random_actions())
        >>> int(loop.batch.action_masks.sum(axis=1).min())
        2
    """

    def __init__(
        self,
        batch: Batch,
        *,
        skip: Skip = "forced",
        one_round: bool = False,
        lockstep: bool = False,
        record: bool = False,
        rng_keys: Iterable[int] | None = None,
    ) -> None:
        if not isinstance(batch, Batch):
            raise TypeError(f"batch must be a Batch, not {batch!r}.")
        size, seats = len(batch), (len(batch), batch.rules.num_players)
        self._keys = None if rng_keys is None else as_seeds(rng_keys)
        if self._keys is not None and len(self._keys) != size:
            raise ValueError(f"{size} games need as many rng_keys, not {len(self._keys)}.")
        self.batch = batch
        self.stepwise = False  # Whether each move is made by itself, and told to `moved`.
        self._widths: list[int] = []  # How much of an observation each agent reads.
        self._dispatch = DispatchState(
            one_round=bool(one_round),
            lockstep=bool(lockstep),
            skips=np.full(WAVE, _as_skip(skip), np.int8),
            seating=np.full(seats, CALLER),
            places=np.empty(size, np.int64),
            due=np.empty(size, np.int64),
            clocks=np.empty(size, np.int64),
            lengths=np.empty(size, np.int64),
            moves=np.empty((size, 4 * STRIDE if record else 0), np.int8),
            rewards=np.zeros(seats, np.float32),
            winners=np.full(size, NONE),
            round_winners=np.full(size, NONE),
            round_points=np.zeros(seats, np.int64),
            round_ended=np.zeros(size, np.bool_),
            endgame_rounds=np.empty(size, np.int64),
            blocked_rounds=np.empty(size, np.int64),
        )
        dispatch.enter(batch._buffers, self._dispatch, np.arange(size))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _dispatch=DispatchState(*writable(state["_dispatch"])))

    # Playing

    def step(self, actions: ArrayLike, active: ArrayLike | None = None) -> Outcome:
        """Take an action in each game that waits for the caller, and `run`."""
        loop = self._dispatch
        loop.winners[:], loop.round_winners[:], loop.round_points[:] = NONE, NONE, 0
        loop.round_ended[:] = False
        self._play_where(self.waiting, actions, active)
        self.run()
        rewards, loop.rewards[:] = loop.rewards.copy(), 0
        winners, round_winners = loop.winners.copy(), loop.round_winners.copy()
        return Outcome(rewards, winners, round_winners, loop.round_points.copy(), self.round_ended)

    def play(self, actions: ArrayLike, active: ArrayLike | None = None) -> None:
        """Take an action in each game that goes on, whoever is to move, and ask no agent."""
        self._play_where(~self.batch.finished, actions, active)

    def run(self) -> None:
        """Play until every game waits for the caller, has ended, or is stopped."""
        while self.advance():
            pass

    def advance(self) -> bool:
        """Make the moves that are first in line. Returns whether there were any."""
        line = np.empty(len(self._dispatch.places), np.int64)
        place, size = dispatch.first_in_line.call(self._dispatch.places, line)
        if place >= WAITING:
            return False
        rows, agent = line[:size], place % WAVE
        if place == RENEWING:
            self.renew(rows)
        elif agent == BY_RULE:
            self._play(rows, self._dispatch.due[rows])
        else:
            actions = self.ask(agent, self._question(rows.copy(), self._widths[agent]))
            self._play(rows, as_ints("actions", actions, size))
        return True

    def restart(
        self, rows: ArrayLike, seeds: Iterable[int] | None = None, seating: ArrayLike | None = None
    ) -> None:
        """Start new matches in those rows, as `Batch.restart` does, and `seat` them."""
        if seating is not None:
            seating = self._as_seating(seating, len(self.batch._rows(rows)))
        self.batch.restart(rows, seeds)
        self.seat(rows, seating)

    def seat(self, rows: ArrayLike, seating: ArrayLike | None = None) -> None:
        """Take up the matches in those rows as they lie, with this seating or the same again."""
        indices = self.batch._rows(rows)
        if seating is not None:
            self._dispatch.seating[indices] = self._as_seating(seating, len(indices))
        dispatch.enter(self.batch._buffers, self._dispatch, indices)

    def stop(self, rows: ArrayLike) -> None:
        """Those games move no more. If an agent is being asked about them, it is not heard."""
        self._dispatch.places[self.batch._rows(rows)] = STOPPED

    def _play_where(
        self, ready: NDArray[np.bool_], actions: ArrayLike, active: ArrayLike | None
    ) -> None:
        if active is not None:
            ready &= as_flags("active", active, len(ready))
        rows = ready.nonzero()[0]
        self._play(rows, as_ints("actions", actions, len(ready)).take(rows))

    def _play(self, rows: Ints, actions: Ints) -> None:
        batch, stepwise = self.batch, self.stepwise
        if stepwise:
            moving = self._dispatch.places[rows] != STOPPED
            rows, actions = rows[moving], actions[moving]
            movers = batch.current_players[rows]
        with batch._step_lock(), batch._reading:
            batch._stale, loop = True, self._dispatch
            illegal, longest = dispatch.play.call(
                batch._buffers, loop, rows, actions, 1 if stepwise else STRIDE
            )
            if illegal != NONE:
                raise batch._refusal(int(rows[illegal]), int(actions[illegal]))
            if 0 < loop.moves.shape[1] < longest + STRIDE:
                self._dispatch = loop._replace(moves=np.tile(loop.moves, 2))
        if stepwise and len(rows):
            self.moved(rows, movers, actions)

    def _question(self, rows: Ints, width: int) -> Question:
        size, uniforms = len(rows), None
        seats, masks = np.empty(size, np.int64), np.empty((size, NUM_ACTIONS), np.int8)
        observation = np.empty((size, width), np.float32)
        dispatch.write_movers.call(self.batch._states, rows, seats, observation, masks)
        if self._keys is not None:
            uniforms = np.empty(size)
            dispatch.draw_uniforms.call(self._keys, self._dispatch.clocks, rows, uniforms)
        return Question(rows, seats, observation, masks, uniforms)

    def _as_seating(self, seating: ArrayLike, rows: int) -> Ints:
        given, shape = np.asarray(seating), (rows, self.batch.rules.num_players)
        if given.shape not in ((), shape, shape[1:]):
            raise ValueError(f"seating must have shape {shape[1:]} or {shape}, not {given.shape}.")
        agents, known = as_ints("seating", given.ravel()), len(self._widths)
        if ((agents < CALLER) | (agents >= known)).any():
            raise IndexError(f"seating must hold CALLER or indices of the {known} agents.")
        if self.batch.renews and not np.atleast_1d(given == CALLER).any(axis=-1).all():
            raise ValueError("A row with no seat for CALLER would play for ever: use renew=False.")
        return np.broadcast_to(agents.reshape(given.shape), shape)

    # For a subclass with agents

    def appoint(self, agent: int, skip: Skip, hand_only: bool = False) -> None:
        """Let a seating name this index: one in use, or the next.

        With `hand_only`, its observations end after their first field, the hand.
        """
        agent = as_index("agent", agent, min(len(self._widths) + 1, BY_RULE))
        self._dispatch.skips[agent] = _as_skip(skip)
        self._widths[agent : agent + 1] = [NUM_CARDS if hand_only else OBSERVATION_SIZE]

    def ask(self, agent: int, question: Question) -> ArrayLike:
        raise NotImplementedError("Only a subclass can ask agents.")

    def moved(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        """Hears of every move while `stepwise` is set."""

    def renew(self, rows: Ints) -> None:
        """Replaces these finished matches of a batch that renews."""
        self.restart(rows)

    # Looking

    @property
    def waiting(self) -> NDArray[np.bool_]:
        """Where the caller is to move."""
        return np.equal(self._dispatch.places, WAITING)

    @property
    def seating(self) -> Ints:
        return self._dispatch.seating.copy()

    @property
    def rounds(self) -> Ints:
        """How many rounds have ended in each match, since it was seated."""
        return self._dispatch.clocks // ROUND

    @property
    def round_ended(self) -> NDArray[np.bool_]:
        """Where a round has ended since the last `step` began."""
        return self._dispatch.round_ended.copy()

    @property
    def endgame_rounds(self) -> Ints:
        """How many of `rounds` reached the endgame."""
        return self._dispatch.endgame_rounds.copy()

    @property
    def blocked_rounds(self) -> Ints:
        """How many of `rounds` ended with nobody out: dealt again, or won on points."""
        return self._dispatch.blocked_rounds.copy()

    def moves(self, row: int) -> list[int]:
        """Every action in that row's match, since it was seated."""
        loop, row = self._dispatch, as_index("row", row, len(self.batch))
        if not loop.moves.shape[1]:
            raise ValueError("Moves are kept only with record=True.")
        return list(loop.moves[row, : loop.lengths[row]].tolist())


def _as_skip(skip: str) -> int:
    if skip not in SKIPS:
        raise ValueError(f"skip must be 'nothing', 'forced' or 'routine', not {skip!r}.")
    return SKIPS.index(skip)
