"""Cuts a run into jobs, has them played here or by an executor, and adds up their results."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import Any, Literal, TypeAlias, TypeVar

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

T = TypeVar("T")
OnError: TypeAlias = Literal["raise", "forfeit"]

MAX_MATCHES = 10**9


def checked_matches(matches: int) -> int:
    return in_range("matches", matches, 1, MAX_MATCHES)


@dataclass
class Options:
    """The arguments of `evaluate` and `tournament` that say how a run goes about its work."""

    executor: Executor | None
    on_error: OnError
    move_seconds: float | None = None
    in_process: bool = False
    progress: Progress = False
    save_matches: MatchSink = None
    checkpoint: str | os.PathLike[str] | None = None
    resume: bool = False

    def __post_init__(self) -> None:
        self.isolation = Isolation(self.move_seconds, self.in_process)
        check_executor(self.executor)
        if self.on_error not in ("raise", "forfeit"):
            raise ValueError(f"on_error must be 'raise' or 'forfeit', not {self.on_error!r}.")
        if self.resume and self.checkpoint is None:
            raise ValueError("resume needs the checkpoint that the stopped run was given.")


class Schedule:
    """Plays the matchups of one run, and knows what has been played so far.

    With `play_on`, a bot's error ends only its own matchups, and is raised after all the others.
    """

    def __init__(
        self,
        registry: AgentRegistry,
        rules: RulesLike,
        matches: int,
        seed: int | None,
        options: Options,
        play_on: bool = False,
    ) -> None:
        self.rules = rules_for(registry.factories.values(), rules)
        self.matches, self.seed = checked_matches(matches), as_seed(seed)
        self._registry, self._options, self._play_on = registry, options, play_on
        self._agents = {
            name: AgentInfo(name, factory.under(self.rules).full_name, factory.sha256)
            for name, factory in registry.factories.items()
        }
        self._scores, self._jobs_done, self._matches_done = list[Score](), 0, 0
        self._log, self._errors = FailureLog(), dict[str, BotError]()
        self._played, self._strikes = Counter[str](), dict.fromkeys(self._agents, 0.0)
        self._given_up: dict[str, str] = {}

    @property
    def scores(self) -> list[Score]:
        """Those of the finished matchups."""
        return [score for score in self._scores if score.matches == score.matchup.matches]

    @property
    def setup(self) -> Setup:
        options, agents = self._options, tuple(self._agents.values())
        limit = vars(options.isolation)
        return Setup(self.rules, self.seed, self.matches, options.on_error, agents, **limit)

    def summary(self, complete: bool) -> dict[str, Any]:
        """The attributes of a `Measurement`."""
        shared = {"setup": self.setup, "complete": complete, "failures": self._log.failures()}
        return shared | count_rounds(self.scores)

    def play(self, matchups: Sequence[Matchup], summarize: Callable[[bool], T]) -> T:
        """Play them all, and return `summarize(True)`. The checkpoint is kept until that is made.

        A signal or a bot's error carries `summarize(False)` as its `results`.
        """
        options, total = self._options, sum(matchup.matches for matchup in matchups)
        self._scores = [*map(Score, matchups)]
        try:
            with (
                Checkpoint(options.checkpoint, self.setup, matchups, options.resume) as checkpoint,
                Archive(options.save_matches, checkpoint).opened() as archive,
                reuse_processes(),
            ):
                for factory in self._registry.factories.values():
                    self._try_out(factory)
                with progress_meter(options.progress, total) as show:
                    while self._matches_done < total:
                        self._play_until_dropout(archive, show)
                self._raise_errors()
                return summarize(True)
        except KeyboardInterrupt as interrupt:
            raise Interrupted(str(interrupt), summarize(False)) from None
        except BotError as error:
            error.results = summarize(False)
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

    def _play_until_dropout(self, archive: Archive, show: Callable[[int], None]) -> None:
        """Jobs are handed out ahead, and counted in order. A dropout outdates the later ones."""

        def show_within_job(finished: int) -> None:
            show(self._matches_done + finished)

        options, dropouts = self._options, len(self._given_up) + len(self._errors)
        jobs = islice(self._jobs(), self._jobs_done, None)
        ahead, in_order = tee((job, archive.recall(job)) for job in jobs)
        fresh = (job for job, stored in ahead if not (stored or self._is_set_aside(job)))
        if options.executor is None:
            played = (play(job, show_within_job if options.progress else None) for job in fresh)
        else:
            played = run_jobs(options.executor, play_on_worker, fresh, str)
        with closing(played):
            for job, stored in in_order:
                if not self._is_set_aside(job):
                    result = stored or self._next(job, played, archive)
                    if result:
                        self._count(job, result)
                self._jobs_done += 1
                self._matches_done += len(job.deals)
                show(self._matches_done)
                if dropouts != len(self._given_up) + len(self._errors):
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

    def _jobs(self) -> Iterator[Job]:
        options = self._options
        for number, matchup in enumerate(score.matchup for score in self._scores):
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

    def _count(self, job: Job, result: JobResult) -> None:
        for failure in result.failures:
            self._log.add(failure)
        self._played.update({agent.name: len(job.deals) for agent in job.lineup})
        for name, strikes in zip((agent.name for agent in job.lineup), result.strikes, strict=True):
            self._strikes[name] += strikes
            in_all = reason_to_give_up(self._strikes[name], self._played[name])
            if reason := reason_to_give_up(strikes, len(job.deals)) or in_all:
                self._given_up.setdefault(name, reason)
        self._scores[job.matchup].add(job, result)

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
