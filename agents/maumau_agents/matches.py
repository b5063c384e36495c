"""Plays matches between agents to their ends, and finds out in which of them a bot failed."""

import math
import re
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import (
    CATCH,
    MAU,
    MAU_MAU,
    NUM_ACTIONS,
    Batch,
    Dispatcher,
    IllegalAction,
    Question,
    Record,
    Rules,
    compiled,
    forfeit_winner,
)

from .play_loop import Isolation, PlayLoop, open_driver
from .players.agent import Ints, Masks
from .players.baselines.heuristics import RandomPlayer
from .players.driver import COUNTERS, Driver
from .players.errors import ILLEGAL, BotError, Failure
from .players.loading.factory import AgentFactory

STRIKES, MATCHES_PER_STRIKE = 10, 100  # A strike is a lost process.
MOST_KINDS = 10  # Of failure, for one agent.

_TALLIED = "choices", "calls", "missed_calls", "catches", "missed_catches"
_DETAIL = re.compile(r"(?<!line )\b(\d\w*|[JQKA][CDHS])\b")  # A number, an address or a card.


def play_matches(
    factories: Sequence[AgentFactory],
    agent_seeds: Sequence[int],
    rules: Rules,
    match_seeds: Any,
    seating: ArrayLike,
    isolation: Isolation = Isolation(),  # noqa: B008, as it is frozen.
    *,
    forfeit: bool = False,
    given_up: Mapping[str, str] | None = None,
    on_finished: Callable[[int], None] | None = None,
    choose: Callable[..., Ints] | None = None,
    lockstep: bool | None = None,
    rng_keys: Any = None,
) -> "Matches":
    """Make the agents, and play a match for each of `match_seeds`.

    Args:
        seating: As in `PlayLoop`, like `lockstep` and `rng_keys`. By default the matches go in
            lockstep if an agent's moves depend on that.
        forfeit: A failing agent loses that match. Otherwise its `BotError` has the position.
        given_up: By name, why an agent forfeits without playing.
        on_finished: Hears the number of finished matches, as it grows.
        choose: Is called in place of `Driver.act`, with the driver as its first argument.
    """
    with ExitStack() as opened:
        runners = []
        for factory, seed in zip(factories, agent_seeds, strict=True):
            try:
                if given_up and factory.name in given_up:
                    raise BotError(factory.name, given_up[factory.name])
                # Calls and catches are counted, so the agent must make them itself.
                driver = open_driver(factory, rules, seed, isolation, "forced")
                runners.append(
                    SeatRunner(factory.name, opened.enter_context(driver), factory.builtin)
                )
            except BotError as error:
                if not forfeit:
                    raise
                absent = Driver(RandomPlayer(rules, seed), rules)  # It is never asked.
                runners.append(SeatRunner(factory.name, absent))
                runners[-1].retire(error)
        if lockstep is None:
            lockstep = any(runner.driver.capabilities.lockstep for runner in runners)
        history = max(runner.driver.history for runner in runners)
        batch = Batch(rules, seeds=match_seeds, history=history)
        matches = Matches(batch, runners, seating, forfeit, choose, lockstep, rng_keys)
        matches.play_out(on_finished)
        return matches


@dataclass
class SeatRunner:
    """One agent's part in the matches."""

    name: str
    driver: Driver
    builtin: bool = False  # Such a player counts nothing itself.
    out: str | None = None  # Why it forfeits all that is left.
    strikes: float = 0
    one_by_one: bool = False  # Whether it is asked about each match alone.
    counts: Counter[str] = field(default_factory=Counter)
    warm: bool = False  # Its first choices may load or compile code, so they are not timed.

    def own_counts(self) -> Ints:
        """The agent's `COUNTERS`, such as a `TextAgent`'s replies."""
        counts: Counter[str] = Counter()
        with suppress(BotError):
            counts = self.driver.counts()
        return np.array([counts[name] for name in COUNTERS])

    def retire(self, error: BotError) -> None:
        self.out = error.reason
        self.strikes += math.inf if error.lost_process else 0


class Matches(PlayLoop):
    """A play loop in which a failure has a position, and may cost no more than its match."""

    def __init__(
        self,
        batch: Batch,
        runners: list[SeatRunner],
        seating: ArrayLike,
        forfeit: bool,
        choose: Callable[..., Ints] | None,
        lockstep: bool,
        rng_keys: Any,
    ) -> None:
        self._runners, self._may_forfeit, self._choose = runners, forfeit, choose
        self._forfeits: defaultdict[int, dict[int, str]] = defaultdict(dict)  # By row and seat.
        self._log, self._memory_lost = FailureLog(), False
        self._tallies = np.zeros((len(runners), len(batch), len(_TALLIED)), np.int64)
        # What the agents count themselves: by match, and for answers that were thrown away.
        self._own_counts = np.zeros((len(runners), len(batch), len(COUNTERS)))
        self._void_counts = np.zeros((len(runners), len(COUNTERS)))
        drivers = [runner.driver for runner in runners]
        super().__init__(batch, drivers, seating, lockstep=lockstep, record=True, rng_keys=rng_keys)
        if choose:  # It may read any field.
            for agent in range(len(runners)):
                self.appoint(agent, "forced")

    def play_out(self, on_finished: Callable[[int], None] | None) -> None:
        finished = 0
        while self.advance():
            if self._memory_lost:
                self._memory_lost, rows = False, self._under_way()
                self._void_counts += self._own_counts[:, rows].sum(axis=1)
                self._tallies[:, rows] = self._own_counts[:, rows] = 0
                self.restart(rows, self.batch.seeds[rows])
            if on_finished and finished != (finished := int(self.batch.finished.sum())):
                on_finished(finished)
        for agent, runner in enumerate(self._runners):
            own = np.rint(runner.own_counts() - self._void_counts[agent]).clip(0).astype(np.int64)
            counts = [*self._tallies[agent].sum(axis=0).tolist(), *own.tolist()]
            runner.counts.update(dict(zip((*_TALLIED, *COUNTERS), counts, strict=True)))

    # The results

    @property
    def winners(self) -> Ints:
        scores = self.batch.scores
        winners: Ints = scores.argmax(axis=1)
        for row, seats in self._forfeits.items():
            winners[row] = forfeit_winner(scores[row].tolist(), seats)
        return winners

    @property
    def failures(self) -> list[Failure]:
        return self._log.failures()

    @property
    def counts(self) -> list[Counter[str]]:
        """For each agent: its choices, calls, catches and forfeits, its own counters, its time."""
        return [runner.counts for runner in self._runners]

    @property
    def strikes(self) -> list[float]:
        return [runner.strikes for runner in self._runners]

    def records(self) -> list[Record]:
        rules, lost = self.batch.rules, self._forfeits
        players = np.array([runner.name for runner in self._runners], object)[self.seating]
        return [
            Record(rules, seed, self.moves(row), players=players[row], forfeits=lost.get(row, {}))
            for row, seed in enumerate(self.batch.seeds.tolist())
        ]

    # What the loop calls

    def seat(self, rows: ArrayLike, seating: ArrayLike | None = None) -> None:
        Dispatcher.seat(self, rows, seating)
        indices = np.asarray(rows, np.int64)
        for agent, runner in enumerate(self._runners):
            try:
                if not runner.out:
                    runner.driver.reset(indices, self.seating[indices] == agent)
            except BotError as error:
                if not self._may_forfeit:
                    raise
                runner.retire(error)
        for agent, runner in enumerate(self._runners):
            if runner.out:
                self._forfeit(agent, indices, BotError(runner.name, runner.out))

    def ask(self, agent: int, question: Question) -> Ints:
        runner, rows = self._runners[agent], question.rows
        call = partial(self._choose or partial(Driver.act, check=False), runner.driver)
        if self._may_forfeit and not runner.builtin:
            call = partial(self._counted, agent, call)
        actions: Ints = self._call(agent, call, *question, self._histories(agent, question))
        runner.counts["timed_choices"] += len(rows) if runner.warm else 0
        runner.warm, illegal = True, np.empty(len(rows), np.int64)
        found = _tally(rows, actions, question.masks, illegal, self._tallies[agent])
        for index in illegal[:found].tolist():
            if not self._memory_lost and (row := int(rows[index])) not in self._forfeits:
                try:
                    self.batch.game(row).step(int(actions[index]))
                except IllegalAction as refusal:
                    self._forfeit(agent, [row], BotError(runner.name, f"{ILLEGAL} {refusal}"))
        return actions

    def moved(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        for agent, driver in enumerate(self.drivers):
            if driver.capabilities.watches and not (self._memory_lost or self._runners[agent].out):
                self._call(agent, driver.watch, rows, movers, actions)

    # Failures

    def _counted(self, agent: int, call: Callable[..., Ints], rows: Ints, *arrays: Any) -> Ints:
        """An agent counts by call, so the matches of a call get equal shares."""
        runner = self._runners[agent]
        before = runner.own_counts()
        try:
            actions = call(rows, *arrays)
        except BotError:  # Its other matches are asked again.
            self._void_counts[agent] += runner.own_counts() - before
            raise
        self._own_counts[agent, rows] += (runner.own_counts() - before) / len(rows)
        return actions

    def _call(self, agent: int, call: Callable[..., Any], rows: Ints, *arrays: Any) -> Any:
        """Its answer. If a call on many matches fails, they are asked one by one, to see which."""
        runner, began = self._runners[agent], time.perf_counter()
        if runner.one_by_one:
            answer = self._call_each(agent, call, rows, arrays)
        else:
            try:
                answer = call(rows, *arrays)
            except BotError as error:
                answer = self._call_each(agent, call, rows, arrays, error)
        if runner.warm:
            runner.counts["seconds"] += time.perf_counter() - began  # type: ignore[assignment]
        return answer

    def _call_each(
        self,
        agent: int,
        call: Callable[..., Any],
        rows: Ints,
        arrays: tuple[Any, ...],
        together: BotError | None = None,
    ) -> Ints:
        runner, actions = self._runners[agent], np.full(len(rows), -1)
        culprit = None
        if together:
            culprit = 0 if len(rows) == 1 else together.index
            self._note_loss(runner, together)
            if culprit is not None:
                self._penalise(agent, rows[culprit], together)
            elif together.timed_out and not self._may_forfeit:
                raise together  # Finding the match is not worth a second wait.
        for index in range(len(rows)):
            if runner.out or self._memory_lost:
                break
            if index != culprit:
                try:
                    entries = (None if array is None else array[[index]] for array in arrays)
                    answer = call(rows[[index]], *entries)
                    actions[index] = -1 if answer is None else answer[0]
                except BotError as alone:
                    self._note_loss(runner, alone)
                    self._penalise(agent, rows[culprit := index], alone)
        if together and culprit is None:
            verdict = "" if self._memory_lost else ", and fails in none of them alone"
            together.reason += f" It was asked about {len(rows)} matches at once{verdict}."
            if self._memory_lost and self._may_forfeit:
                warnings.warn(f"{together} They begin again, one by one.", stacklevel=1)
            else:
                self._penalise(agent, rows[0], together)
        return actions

    def _note_loss(self, runner: SeatRunner, error: BotError) -> None:
        """Asked one by one, it shows the next culprit without losing a second process for it."""
        runner.one_by_one |= error.lost_process
        if error.lost_process and runner.driver.capabilities.remembers:
            self._memory_lost = True  # So the matches under way begin again.
            self.stop(np.arange(len(self.batch)))

    def _penalise(self, agent: int, row: int, error: BotError) -> None:
        runner = self._runners[agent]
        self._forfeit(agent, [row], error)
        runner.strikes += error.lost_process
        if reason := reason_to_give_up(runner.strikes, len(self.batch)):
            runner.out = reason
            self._forfeit(agent, self._under_way(), BotError(runner.name, reason))

    def _forfeit(self, agent: int, rows: Any, error: BotError) -> None:
        name, seating, movers = self._runners[agent].name, self.seating, self.batch.current_players
        for row in map(int, rows):
            if not len(seats := np.flatnonzero(seating[row] == agent)):
                continue
            seat = int(movers[row] if movers[row] in seats else seats[0])
            offenders = [self._runners[seating[row, at]].name for at in self._forfeits[row]]
            if name not in offenders:  # An agent with several seats loses a match only once.
                position = int(self.batch.seeds[row]), seat, tuple(self.moves(row))
                error.agent, error.failure = name, Failure(name, error.reason, *position)
                if not self._may_forfeit:
                    raise error
                self._log.add(error.failure)
            self._runners[agent].counts["forfeits"] += seat not in self._forfeits[row]
            self._forfeits[row][seat] = error.reason
            self.stop([row])

    def _under_way(self) -> Ints:
        unfinished = np.flatnonzero(~self.batch.finished).tolist()
        return np.array([row for row in unfinished if row not in self._forfeits], np.int64)


@compiled
def _tally(rows: Ints, actions: Ints, masks: Masks, illegal: Ints, tallies: Ints) -> int:
    """Tallies the legal choices by match. Lists the others in `illegal`, and counts them."""
    found = 0
    for index, action in enumerate(actions):
        mask, tally = masks[index], tallies[rows[index]]
        if not (0 <= action < NUM_ACTIONS and mask[action]):
            illegal[found] = index
            found += 1
            continue
        tally[0] += 1
        tally[1] += mask[MAU]
        tally[2] += mask[MAU] & (action != (MAU_MAU if mask[MAU_MAU] else MAU))
        tally[3] += mask[CATCH]
        tally[4] += mask[CATCH] & (action != CATCH)
    return found


class FailureLog:
    """The first failure of each kind, with their number. Other figures or cards are no new kind."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str], Failure] = {}

    def add(self, failure: Failure) -> None:
        agent, reason = failure.agent, failure.reason
        key = agent, ILLEGAL if reason.startswith(ILLEGAL) else _DETAIL.sub("", reason)
        if key not in self._kinds and sum(name == agent for name, _ in self._kinds) >= MOST_KINDS:
            key, others = (agent, ""), "failed in further ways. For example, it "
            failure = replace(failure, reason=others + reason.removeprefix(others))
        if first := self._kinds.get(key):
            failure = replace(first, count=first.count + failure.count)
        self._kinds[key] = failure

    def failures(self) -> list[Failure]:
        return list(self._kinds.values())


def reason_to_give_up(strikes: float, matches: int) -> str | None:
    """Why a bot that has lost so many processes is not started again, if it is not."""
    if strikes < STRIKES + matches // MATCHES_PER_STRIKE:
        return None
    return "kept hanging, exiting or crashing, so it forfeits the rest of its matches."
