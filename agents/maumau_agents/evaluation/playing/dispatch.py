"""Jobs on an executor. A lost worker costs time, never a result."""

import traceback
import warnings
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from itertools import islice
from typing import TypeAlias

from .arena import Job, JobResult, play
from .failures import BotError, Interrupted

Pending: TypeAlias = deque[tuple[Job, Future[JobResult]]]

JOBS_AHEAD = 256  # How many are with the executor at once. This keeps memory flat.
RETRIES = 3
LAST_WORDS_SECONDS = 2


def play_on(executor: Executor, jobs: Iterator[Job]) -> Generator[JobResult, None, None]:
    """The outcomes in the order of the jobs, so that even the first error is a plain run's."""
    pending: Pending = deque()
    try:
        while True:
            for job in islice(jobs, JOBS_AHEAD - len(pending)):
                pending.append((job, _submit(executor, job)))
            if not pending:
                return
            yield _first_outcome(executor, pending)
            pending.popleft()
    except KeyboardInterrupt:
        raise Interrupted(_who_was_thinking(pending)) from None
    finally:
        for _, future in pending:
            future.cancel()


def _play_elsewhere(job: Job) -> JobResult:
    """A bot's own exception may not survive the way back, so only its text travels."""
    try:
        return play(job)
    except BotError as error:
        failure, cause = error.failure, error.__cause__
        text = cause and RuntimeError("".join(traceback.format_exception(cause)))
    raise BotError(failure) from text


def _submit(executor: Executor, job: Job) -> Future[JobResult]:
    try:
        return executor.submit(_play_elsewhere, job)
    except BrokenExecutor as error:
        lost: Future[JobResult] = Future()
        lost.set_exception(error)
        return lost


def _first_outcome(executor: Executor, pending: Pending) -> JobResult:
    job, future = pending[0]
    if not _is_lost(future):
        return future.result()
    # It goes again before the other lost jobs, so that it is blamed only if it kills its worker.
    for _ in range(RETRIES):
        try:
            future = executor.submit(_play_elsewhere, job)
        except BrokenExecutor:  # A plain `ProcessPoolExecutor` never recovers.
            warnings.warn("The executor has lost a worker; playing on without it.", stacklevel=1)
            return play(job)
        pending[0] = job, future
        if not _is_lost(future):
            for index, (other, promise) in enumerate(list(pending)):
                if promise.done() and _is_lost(promise):
                    pending[index] = other, _submit(executor, other)
            return future.result()
    raise ChildProcessError(f"Each worker that played {_names(job)} died.")


def _is_lost(future: Future[JobResult]) -> bool:
    try:
        error = future.exception()
    except CancelledError:
        raise ConnectionError("The executor dropped a job. Has its scheduler stopped?") from None
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"  # Dask's.


def _who_was_thinking(pending: Pending) -> str:
    """Ctrl-C reaches local workers too, and they know best."""
    running = [future for _, future in pending if future.running() or future.done()]
    errors = [f.exception() for f in wait(running, LAST_WORDS_SECONDS).done if not f.cancelled()]
    words = sorted({str(error) for error in errors if isinstance(error, Interrupted)})
    return " ".join(words) or (f"{_names(pending[0][0])} was being played." if pending else "")


def _names(job: Job) -> str:
    return " against ".join(dict.fromkeys(recipe.name for recipe in job.lineup))
