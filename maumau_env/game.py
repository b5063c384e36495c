"""One match, a step at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._engine import kernels
from ._engine.bitsets import members_of
from ._engine.kernels import ROUND_ENDED, mask_one, observe_one, observe_with_mask, step_one
from ._engine.search.determinize import determinize
from ._engine.state import NONE, OVER, Events, States, blank_states, copy_states
from ._util.checks import Reward, as_index, as_int, as_observations, as_reward, as_seed, in_range
from .cards import NUM_ACTIONS, NUM_CARDS, action_name
from .errors import refusal
from .events import MAX_HISTORY
from .observation import OBSERVATION_SIZE, STATE_SIZE
from .rules import Rules, RulesLike, as_rules

_Given = tuple[int | None, tuple[int, ...] | None]  # The dealer and the deck.

# A copy is quicker than a new array.
_BLANK_OBSERVATION = np.zeros(OBSERVATION_SIZE, np.float32)
_BLANK_MASK = np.zeros(NUM_ACTIONS, np.int8)


@dataclass(frozen=True)
class RoundResult:
    """How a round ended. `last_card` is the top of the discard pile at that moment.

    A round is `blocked` if nobody went out, and has no `winner` if it was dealt again.

    Examples:
        >>> game = Game(Rules(max_round_turns=1, play_drawn=False), seed=7)
        >>> game.step(DRAW)
        >>> game.last_round.blocked, game.last_round.winner
        (True, None)
    """

    winner: int | None
    points: int
    hands: tuple[tuple[int, ...], ...]
    last_card: int
    blocked: bool
    endgame: bool = False  # Whether it reached the endgame.


class Recall:
    """Follows a game from `start`, and only as far as it is asked to.

    `events` has a row for each seat of what led to `start`, or is `None` for a fresh deal.
    """

    def __init__(self, start: States, events: Events | None) -> None:
        self._start, self._earlier = start, events  # Never written to, so copies share them.
        self._length = self._replayed = 0

    def copy(self) -> "Recall":
        twin = Recall(self._start, self._earlier)
        if self._length:
            twin._states, twin._events = copy_states(self._states), self._events.copy()
            twin._length, twin._replayed = self._length, self._replayed
        return twin

    def last(self, history: list[int], seat: int, length: int) -> Events:
        if length > self._length or not self._length:
            self._rewind(max(length, 2 * self._length, 1))
        if len(history) > self._replayed:
            actions = np.array(history[self._replayed :], np.int64)
            kernels.replay_events(self._states, actions, self._events)
            self._replayed = len(history)
        return self._events[seat, self._length - length :].copy()

    def _rewind(self, length: int) -> None:
        self._states: States = copy_states(self._start)
        self._events: Events = np.zeros((self._start["num_players"].item(), length), np.int16)
        if self._earlier is None:
            kernels.emit_rows(self._states, np.zeros(1, np.int64), self._events[np.newaxis])
        elif kept := min(length, self._earlier.shape[1]):
            self._events[:, -kept:] = self._earlier[:, -kept:]
        self._length, self._replayed = length, 0


class Game:
    """One match of Mau Mau, a step at a time. In a notebook it draws itself.

    Args:
        rules: A `Rules`, a preset's name, or `None` for the standard game.
        seed: Fixes every shuffle. `None` takes one from the operating system.
        dealer: The seat that deals the first round, in place of the seed's.
        deck: The first round's order of `rules.cards`, the first dealt first.

    Examples:
        >>> game = Game("prsi", seed=7)
        >>> while not game.is_over:
        ...     game.step(game.legal_actions()[0])
        >>> game.scores[game.winner] > 0
        True
    """

    def __init__(
        self,
        rules: RulesLike = None,
        seed: int | None = None,
        dealer: int | None = None,
        deck: Iterable[int] | None = None,
    ) -> None:
        rules, seed = as_rules(rules), as_seed(seed)
        if dealer is not None:
            dealer = in_range("dealer", dealer, 0, rules.num_players - 1)
        cards = None if deck is None else _as_deck(deck, rules.cards)
        states = blank_states(rules, 1)
        kernels.start_one(
            states,
            np.array([seed], np.uint64),
            NONE if dealer is None else dealer,
            np.array(cards or (), np.int64),
        )
        self._adopt(rules, states, None, (dealer, cards))

    def _adopt(self, rules: Rules, states: States, events: Events | None, given: _Given) -> None:
        """`events` led to these states; `None` if they have just been dealt."""
        self._rules, self._states, self._given = rules, states, given
        self._history: list[int] = []
        self._recall = Recall(copy_states(states), events)
        self._read_standing()

    def _read_standing(self) -> None:
        """Keep at hand what a loop asks at every step, since a slot is slow to read."""
        self._mover: int = self._states["mover"].item()
        self._rounds: int = self._states["rounds"].item()
        self._over: bool = self._states["phase"].item() == OVER

    @classmethod
    def _from_states(cls, rules: Rules, states: States, events: Events | None = None) -> Self:
        game = cls.__new__(cls)
        known = np.zeros((rules.num_players, 0), np.int16) if events is None else events.copy()
        game._adopt(rules, states, known, (None, None))
        return game

    @classmethod
    def from_observation(
        cls, rules: RulesLike, observation: ArrayLike, seed: int | None = None
    ) -> Self:
        """A random full game that fits the observation, with the observer in seat 0."""
        rules, seeds = as_rules(rules), np.array([as_seed(seed)], np.uint64)
        states = determinize(rules, as_observations(observation)[np.newaxis], seeds, None)
        return cls._from_states(rules, states)

    # Playing

    def step(self, action: int) -> None:
        """Take an action for `current_player`. An illegal one raises and changes nothing."""
        if type(action) is not int:
            action = as_int("action", action)
        mover = step_one.call(self._states, action) if 0 <= action < NUM_ACTIONS else NONE
        if mover >= 0:
            self._mover = mover
        elif mover == ROUND_ENDED:
            self._read_standing()
        else:
            raise refusal(self._rules, self._states[0], action)
        self._history.append(action)

    def legal_actions(self) -> list[int]:
        """The mover's actions in ascending order; empty once the match is over."""
        return members_of(self._states["legal"].item())

    def observe(self, seat: int) -> NDArray[np.float32]:
        """What that seat may know, laid out as `OBSERVATION_FIELDS` says."""
        if seat is not self._mover:  # The usual seat needs no check, and this is the quickest test.
            seat = self._seat(seat)
        observation = _BLANK_OBSERVATION.copy()
        observe_one.call(self._states, seat, observation)
        return observation

    def action_mask(self, seat: int) -> NDArray[np.int8]:
        """One flag per action; all zero unless that seat is to move."""
        mask = _BLANK_MASK.copy()
        if seat is self._mover or self._seat(seat) == self._mover:
            mask_one.call(self._states, mask)
        return mask

    def _observe_with_mask(self, seat: int) -> dict[str, NDArray[Any]]:
        """Both of the above in one call, for the PettingZoo shell, whose seats need no check."""
        observation, mask = _BLANK_OBSERVATION.copy(), _BLANK_MASK.copy()
        observe_with_mask.call(self._states, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def state(self, seat: int) -> NDArray[np.float32]:
        """That seat's observation followed by the hidden cards, for critics."""
        state = np.empty(STATE_SIZE, np.float32)
        rows, seats = np.zeros(1, np.int64), np.array([self._seat(seat)], np.int64)
        kernels.observe(self._states, rows, seats, state[np.newaxis], state)
        return state

    def recall(self, seat: int, length: int) -> Events:
        """The last events that a seat saw in this round, oldest first, with zeros in front."""
        seat, length = self._seat(seat), in_range("length", length, 0, MAX_HISTORY)
        return self._recall.last(self._history, seat, length)

    def round_rewards(self, reward: Reward = "win") -> NDArray[np.float32]:
        """What the round that ended last paid each seat; zeros before that."""
        by_points, rewards = as_reward(reward) == "points", np.zeros(self._players, np.float32)
        if self.rounds_played:
            kernels.pay_one(self._states, by_points, rewards)
        return rewards

    def copy(self) -> Self:
        """An independent game that goes on identically."""
        twin = type(self).__new__(type(self))
        twin.__setstate__(vars(self))
        return twin

    __copy__ = copy

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle in shared memory only lends its arrays, and the engine would write to them.
        vars(self).update(state)
        self._states, self._history = copy_states(self._states), self._history.copy()
        self._recall = self._recall.copy()

    def _seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self._rules.num_players:
            return seat
        return as_index("seat", seat, self._players)

    def _slot(self, name: str) -> Any:
        return self._states[name][0].tolist()

    @property
    def _players(self) -> int:
        return self._rules.num_players

    # How it began

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def seed(self) -> int:
        return int(self._slot("seed"))

    @property
    def given_dealer(self) -> int | None:
        """The `dealer` argument."""
        return self._given[0]

    @property
    def given_deck(self) -> tuple[int, ...] | None:
        """The `deck` argument."""
        return self._given[1]

    @property
    def history(self) -> list[int]:
        """The actions taken so far."""
        return self._history.copy()

    # How it stands

    @property
    def current_player(self) -> int:
        """The seat to move."""
        return self._mover

    @property
    def dealer(self) -> int:
        return int(self._slot("dealer"))

    @property
    def scores(self) -> list[int]:
        """Each seat's points."""
        return list(self._slot("scores")[: self._players])

    @property
    def is_over(self) -> bool:
        return self._over

    @property
    def winner(self) -> int | None:
        """The seat that won the match, or `None` while it goes on."""
        return self._slot("round_winner") if self.is_over else None

    @property
    def rounds_played(self) -> int:
        """How many rounds have ended."""
        return self._rounds

    @property
    def last_round(self) -> RoundResult | None:
        """The round that ended last, or `None` before that."""
        if not self.rounds_played:
            return None
        hands, winner = self._slot("round_hands")[: self._players], self._slot("round_winner")
        return RoundResult(
            winner=None if winner == NONE else winner,
            points=sum(self._slot("round_losses")),
            hands=tuple(tuple(members_of(hand)) for hand in hands),
            last_card=self._slot("round_card"),
            blocked=bool(self._slot("round_blocked")),
            endgame=bool(self._slot("round_endgame")),
        )

    # For referees and displays, never for players

    @property
    def hands(self) -> list[list[int]]:
        """Each seat's cards, by id."""
        return [members_of(hand) for hand in self._slot("hands")[: self._players]]

    @property
    def stock(self) -> list[int]:
        """`stock[0]` is drawn next."""
        return list(reversed(self._slot("stock")[: self._slot("stock_size")]))

    @property
    def discard(self) -> list[int]:
        """`discard[-1]` is the top."""
        return list(self._slot("discard")[: self._slot("discard_size")])

    def _repr_html_(self) -> str:
        """The table with every hand open, for a notebook."""
        from .render.scene import draw_html, scene_of  # It imports this module.

        return draw_html(scene_of(self, None, None, ""))

    def __repr__(self) -> str:
        stand = f"won by {self.winner}" if self.is_over else f"{self._mover} to move"
        return f"<Game seed={self.seed}, scores {self.scores}, {stand}>"


def _as_deck(deck: Iterable[int], wanted: tuple[int, ...]) -> tuple[int, ...]:
    if not isinstance(deck, Iterable):
        raise TypeError(f"deck must list card ids, not be {deck!r}.")
    listed = islice(deck, NUM_CARDS + 1)
    cards = tuple(in_range("Each card of deck", card, 0, NUM_CARDS - 1) for card in listed)
    given, needed = Counter(cards), Counter(wanted)
    faults = [
        wording.format(" ".join(map(action_name, sorted(wrong))))
        for wording, wrong in (("lacks {}", needed - given), ("has {} too many", given - needed))
        if wrong
    ]
    if faults:
        raise ValueError(
            f"deck must list each of the {len(wanted)} cards once, but it {' and '.join(faults)}."
        )
    return cards
