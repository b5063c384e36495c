"""Cuts a run into jobs, has them played here or by an executor, and adds up their results."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import Any, Literal, TypeAlias

from maumau_env import RulesLike, as_seed, in_range

from .._util.parallel import check_executor, run_jobs
from .._util.progress import Progress, progress_meter
from .._util.seeds import derive_seed
from .._util.signals import Interrupted, raise_if_interrupted
from ..matches import FailureLog, reason_to_give_up
from ..play_loop import Isolation, open_driver, reuse_processes
from ..players.errors import NOT_MADE, BotError
from ..players.loading.factory import AgentFactory, rules_for
from .arena import Job, JobResult, play, play_on_worker
from .matchups import AgentInfo, AgentRegistry, Matchup, Score, Setup, count_rounds
from .storage import Archive, Checkpoint, MatchSink

OnError: TypeAlias = Literal["raise", "forfeit"]

MAX_MATCHES = 10**9


def checked_matches(matches: int) -> int:
    return in_range("matches", matches, 1, MAX_MATCHES)


@dataclass
class Options:
    """The arguments that `evaluate` and `tournament` share."""

    rules: RulesLike
    matches: int
    seed: int | None
    executor: Executor | None
    on_error: OnError
    isolation: Isolation
    progress: Progress
    save_matches: MatchSink
    checkpoint: str | os.PathLike[str] | None
    resume: bool

    def __post_init__(self) -> None:
        self.matches = checked_matches(self.matches)
        check_executor(self.executor)
        if self.on_error not in ("raise", "forfeit"):
            raise ValueError(f"on_error must be 'raise' or 'forfeit', not {self.on_error!r}.")
        if self.resume and self.checkpoint is None:
            raise ValueError("resume needs the checkpoint that the stopped run was given.")


class Schedule:
    """Plays the matchups of one run, and knows what has been played so far.

    With `play_on`, a bot's error ends only its own matchups, and is raised after all the others.
    """

    def __init__(self, registry: AgentRegistry, options: Options, play_on: bool = False) -> None:
        self.rules = rules_for(registry.factories.values(), options.rules)
        self.seed, self.scores = as_seed(options.seed), list[Score]()  # Of finished matchups.
        self._registry, self._options, self._play_on = registry, options, play_on
        self._agents = {
            name: AgentInfo(name, factory.under(self.rules).full_name, factory.sha256)
            for name, factory in registry.factories.items()
        }
        self._log, self._errors = FailureLog(), dict[str, BotError]()
        self._played, self._strikes = Counter[str](), dict.fromkeys(self._agents, 0.0)
        self._given_up: dict[str, str] = {}

    @property
    def setup(self) -> Setup:
        options, agents = self._options, tuple(self._agents.values())
        limit = vars(options.isolation)
        return Setup(self.rules, self.seed, options.matches, options.on_error, agents, **limit)

    def summary(self, complete: bool) -> dict[str, Any]:
        """The attributes of a `Measurement`."""
        shared = {"setup": self.setup, "complete": complete, "failures": self._log.failures()}
        return shared | count_rounds(self.scores)

    @contextmanager
    def play(self, matchups: Sequence[Matchup], finished: Callable[[], object]) -> Iterator[None]:
        """Play them all, and keep the checkpoint until the body has made the results.

        A signal or a bot's error carries `finished()` as its `results`.
        """
        options, agents = self._options, self._registry.factories
        try:
            with (
                Checkpoint(options.checkpoint, self.setup, agents, options.resume) as checkpoint,
                Archive(options.save_matches, checkpoint).opened() as archive,
                reuse_processes(),
            ):
                for factory in agents.values():
                    self._try_out(factory)
                self._play_all(matchups, archive)
                self._raise_errors()
                yield
        except KeyboardInterrupt as interrupt:
            raise Interrupted(str(interrupt), finished()) from None
        except BotError as error:
            error.results = finished()
            raise

    def _try_out(self, factory: AgentFactory) -> None:
        """Say now, not hours later, if it cannot be made."""
        name, seed = factory.name, derive_seed(self.seed, "agent")
        try:
            with open_driver(factory, self.rules, seed, self._options.isolation) as driver:
                self._agents[name] = replace(self._agents[name], **driver.provenance._asdict())
        except BotError as error:
            self._note_not_made(error, for_good=error.lost_process)
        except ValueError as error:  # Such as a zip that holds no model.
            if factory.builtin or not self._play_on:
                raise
            self._note_not_made(BotError(name, f"{NOT_MADE} {error}"), for_good=True)

    def _note_not_made(self, error: BotError, for_good: bool) -> None:
        if self._options.on_error == "raise":
            self._set_aside(error)
        elif for_good:
            self._given_up[error.agent] = error.reason

    def _play_all(self, matchups: Sequence[Matchup], archive: Archive) -> None:
        score, done = None, 0
        total = sum(matchup.matches for matchup in matchups)
        with (
            progress_meter(self._options.progress, total) as show,
            closing(self._results(matchups, archive, lambda more: show(done + more))) as results,
        ):
            for job, result in results:
                if result:
                    if score is None or score.matchup is not matchups[job.matchup]:
                        score = Score(matchups[job.matchup])
                    score.add(job, result)
                    self._note_failures(job, result)
                    if score.matches == score.matchup.matches:
                        self.scores.append(score)
                show(done := done + len(job.deals))

    def _results(
        self, matchups: Sequence[Matchup], archive: Archive, show: Callable[[int], None]
    ) -> Generator[tuple[Job, JobResult | None], None, None]:
        """In order. When a bot drops out, the later jobs are handed out anew."""
        executor, done = self._options.executor, 0
        while True:
            dropouts = len(self._given_up) + len(self._errors)
            jobs = islice(self._jobs(matchups), done, None)
            ahead, in_turn = tee((job, archive.recall(job)) for job in jobs)
            fresh = (job for job, stored in ahead if not (stored or self._is_set_aside(job)))
            if executor is None:
                played = (play(job, show if self._options.progress else None) for job in fresh)
            else:
                played = run_jobs(executor, play_on_worker, fresh, str)
            with closing(played):
                for job, stored in in_turn:
                    done += 1
                    if self._is_set_aside(job):
                        yield job, None
                    else:
                        yield job, stored or self._next(job, played, archive)
                    if dropouts != len(self._given_up) + len(self._errors):
                        break
                else:
                    return

    def _next(self, job: Job, played: Iterator[JobResult], archive: Archive) -> JobResult | None:
        try:
            raise_if_interrupted()  # A library may have swallowed it.
            result = next(played)
        except KeyboardInterrupt as interrupt:
            raise Interrupted(str(interrupt) or f"{job} was being played.") from None
        except BotError as error:
            self._set_aside(error)
            return None
        archive.keep(job, result)
        return result

    def _jobs(self, matchups: Sequence[Matchup]) -> Iterator[Job]:
        options = self._options
        for number, matchup in enumerate(matchups):
            names = [agent.name for agent in matchup.agents]
            for deals in matchup.blocks():
                for replay, seating in enumerate(matchup.seatings):
                    yield Job(
                        rules=self.rules,
                        seed=self.seed,
                        deals=deals,
                        seating=replay,
                        lineup=tuple(matchup.agents[agent] for agent in seating),
                        forfeit=options.on_error == "forfeit",
                        record=options.save_matches is not None,
                        isolation=options.isolation,
                        given_up={n: self._given_up[n] for n in names if n in self._given_up},
                        matchup=number,
                    )

    def _note_failures(self, job: Job, result: JobResult) -> None:
        for failure in result.failures:
            self._log.add(failure)
        self._played.update({agent.name: len(job.deals) for agent in job.lineup})
        for name, strikes in zip((agent.name for agent in job.lineup), result.strikes, strict=True):
            self._strikes[name] += strikes
            in_all = reason_to_give_up(self._strikes[name], self._played[name])
            if reason := reason_to_give_up(strikes, len(job.deals)) or in_all:
                self._given_up.setdefault(name, reason)

    def _set_aside(self, error: BotError) -> None:
        if not self._play_on:
            raise error
        self._errors[error.agent] = error
        warnings.warn(f"{error.agent} {error.reason} The others play on without it.", stacklevel=1)

    def _is_set_aside(self, job: Job) -> bool:
        return any(agent.name in self._errors for agent in job.lineup)

    def _raise_errors(self) -> None:
        """The first, with a note for each other entry at fault."""
        if self._errors:
            first, *others = self._errors.values()
            for other in others:
                first.add_note(str(other))
            for entry, reason in self._registry.left_out.items():
                first.add_note(f"{entry} is left out: {reason}")
            raise first
