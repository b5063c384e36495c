"""Cuts a run into jobs, has them played here or by an executor, and adds up their outcomes."""

import os
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, Literal, TypeAlias

from maumau_env import RulesLike, as_seed, in_range

from .._util.parallel import check_executor, run_jobs
from .._util.progress import Progress, progress_meter
from .._util.seeds import derive_seed
from .._util.signals import Interrupted, raise_if_interrupted
from ..matches import FailureLog, reason_to_give_up
from ..play_loop import Isolation, open_driver, reuse_processes
from ..players.backend import Provenance
from ..players.errors import BotError
from ..players.loading.factory import AgentFactory, rules_for
from .matchups import AgentInfo, AgentRegistry, Matchup, Score, Setup, count_rounds
from .playing.arena import Job, JobResult, play
from .storage import MatchSink, archive, as_new_folder

OnError: TypeAlias = Literal["raise", "forfeit"]

MAX_MATCHES = 10**9


class Run:
    """The checked settings of `evaluate` or `tournament`, and what has been played so far."""

    def __init__(
        self,
        registry: AgentRegistry,
        rules: RulesLike,
        matches: int,
        seed: int | None,
        executor: Executor | None,
        on_error: OnError,
        move_seconds: float | None,
        progress: Progress,
        save_matches: MatchSink,
    ) -> None:
        self.rules, self.seed = rules_for(registry.factories.values(), rules), as_seed(seed)
        self.matches, self._isolation = checked_matches(matches), Isolation(move_seconds)
        if on_error not in ("raise", "forfeit"):
            raise ValueError(f"on_error must be 'raise' or 'forfeit', not {on_error!r}.")
        check_executor(executor)
        self._on_error, self._forfeit = on_error, on_error == "forfeit"
        self._executor, self._progress = executor, progress
        self._folder = (
            as_new_folder(save_matches)
            if isinstance(save_matches, str | os.PathLike)
            else save_matches
        )
        self.registry, self.log = registry, FailureLog()
        self.scores: list[Score] = []  # Of the finished tables.
        self._origins: dict[str, Provenance] = {}
        self._played: Counter[str] = Counter()
        self._strikes: dict[str, float] = {}
        self._given_up: dict[str, str] = {}

    @property
    def setup(self) -> Setup:
        agents = tuple(
            AgentInfo(
                name,
                each.under(self.rules).full_name,
                each.sha256,
                *self._origins.get(name, Provenance()),
            )
            for name, each in self.registry.factories.items()
        )
        return Setup(
            self.rules,
            self.seed,
            self.matches,
            self._on_error,
            agents,
            self._isolation.move_seconds,
        )

    def summary(self, complete: bool) -> dict[str, Any]:
        """The attributes of a `Measurement`."""
        shared = {"setup": self.setup, "complete": complete, "failures": self.log.failures()}
        return shared | count_rounds(self.scores)

    def play(self, tables: Sequence[Matchup]) -> None:
        """Each table joins `scores` once it is finished, in order."""
        with reuse_processes():
            for recipe in self.registry.factories.values():
                self._try_out(recipe)
            with (
                archive(self._folder) as save,
                progress_meter(self._progress, sum(table.matches for table in tables)) as show,
                closing(self._outcomes(tables, show)) as outcomes,
            ):
                for number, table in enumerate(tables):
                    score = Score(table)
                    for job in self._jobs(table):
                        try:
                            outcome = next(outcomes)
                        except KeyboardInterrupt as interrupt:
                            raise Interrupted(
                                str(interrupt) or f"{_names(job)} was being played."
                            ) from None
                        score.add(job, outcome)
                        self._note_failures(job, outcome)
                        save(f"{number:04}-{job.deals.start:09}-{job.seating:02}", outcome.records)
                    self.scores.append(score)

    def _try_out(self, recipe: AgentFactory) -> None:
        """Say now, not hours later, if it fails. Only a user's code can forfeit by that."""
        seed = derive_seed(self.seed, "agent")
        try:
            with open_driver(recipe, self.rules, seed, self._isolation) as driver:
                self._origins[recipe.name] = driver.provenance
        except BotError as error:
            if not self._forfeit:
                raise
            if error.lost_process:
                self._given_up[recipe.name] = error.reason

    def _jobs(self, table: Matchup) -> Iterator[Job]:
        how = self._forfeit, self._folder is not None, self._isolation
        for deals in table.blocks():
            for number, seating in enumerate(table.seatings):
                lineup = tuple(table.agents[agent] for agent in seating)
                yield Job(self.rules, self.seed, deals, number, lineup, *how, dict(self._given_up))

    def _outcomes(
        self, tables: Sequence[Matchup], show: Callable[[int], None]
    ) -> Generator[JobResult, None, None]:
        """When a bot is given up, the later jobs are handed out anew, as a plain run has them."""
        jobs_done = matches_done = 0

        def play_here(job: Job) -> JobResult:
            return play(job, (lambda more: show(matches_done + more)) if self._progress else None)

        while True:
            absent = len(self._given_up)
            jobs = islice((job for table in tables for job in self._jobs(table)), jobs_done, None)
            if self._executor is None:
                outcomes = (play_here(job) for job in jobs)
            else:
                outcomes = run_jobs(self._executor, _play_elsewhere, jobs, _names)
            with closing(outcomes):
                while absent == len(self._given_up):
                    raise_if_interrupted()  # A library may have swallowed it.
                    outcome = next(outcomes)
                    jobs_done, matches_done = jobs_done + 1, matches_done + len(outcome.winners)
                    show(matches_done)
                    yield outcome

    def _note_failures(self, job: Job, outcome: JobResult) -> None:
        for failure in outcome.failures:
            self.log.add(failure)
        self._played.update({recipe.name: len(job.deals) for recipe in job.lineup})
        for name, strikes in zip((each.name for each in job.lineup), outcome.strikes, strict=True):
            self._strikes[name] = total = self._strikes.get(name, 0) + strikes
            in_job = reason_to_give_up(strikes, len(job.deals))
            if reason := in_job or reason_to_give_up(total, self._played[name]):
                self._given_up.setdefault(name, reason)


@contextmanager
def keeping(finished: Callable[[], object]) -> Iterator[None]:
    """A signal or a bot's mistake carries what was finished as its `results`."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise Interrupted(str(interrupt), finished()) from None
    except BotError as error:
        error.results = finished()
        raise


def _play_elsewhere(job: Job) -> JobResult:
    """A bot's own exception may not survive the way back, so only its text travels."""
    try:
        with reuse_processes(linger=True):
            return play(job)
    except BotError as error:
        cause = error.__cause__
        raise error from cause and RuntimeError("".join(traceback.format_exception(cause)))


def _names(job: Job) -> str:
    return " against ".join(dict.fromkeys(recipe.name for recipe in job.lineup))


def checked_matches(matches: int) -> int:
    return in_range("matches", matches, 1, MAX_MATCHES)
