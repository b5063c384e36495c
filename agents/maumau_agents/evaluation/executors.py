"""Jobs on other processes and machines. A lost worker costs time, never a result."""

import logging
import multiprocessing
import os
import re
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from ..extras import require_extra
from .arena import Job, Outcome, play
from .seat import Interrupted

T = TypeVar("T")
Pending: TypeAlias = deque[tuple[Job, Future[Outcome]]]

JOBS_AHEAD = 256  # How many are with the executor at once. This keeps memory flat.
MAX_WORKERS = 256
RETRIES = 3
LAST_WORDS_SECONDS = 2
CONNECT_SECONDS = 10

_LIBRARY_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def play_on(executor: Executor, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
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


def _submit(executor: Executor, job: Job) -> Future[Outcome]:
    try:
        return executor.submit(play, job)
    except BrokenExecutor as error:
        lost: Future[Outcome] = Future()
        lost.set_exception(error)
        return lost


def _first_outcome(executor: Executor, pending: Pending) -> Outcome:
    job, future = pending[0]
    if not _is_lost(future):
        return future.result()
    # It goes again before the other lost jobs, so that it is blamed only if it kills its worker.
    for _ in range(RETRIES):
        try:
            future = executor.submit(play, job)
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


def _is_lost(future: Future[Outcome]) -> bool:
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


class LocalWorkers(Executor):
    """A pool of processes that starts anew when one of them dies."""

    def __init__(self, workers: int) -> None:
        if not 1 <= workers <= MAX_WORKERS:
            raise ValueError(f"workers must be from 1 to {MAX_WORKERS}, not {workers:,}.")
        self._workers = workers
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")  # A fork can inherit a lock that is held.
        return ProcessPoolExecutor(self._workers, spawn, _prepare_worker)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        with _one_thread_each():
            try:
                return self._pool.submit(_interruptibly, fn, *args, **kwargs)
            except BrokenExecutor:
                self._pool = self._new_pool()
                return self._pool.submit(_interruptibly, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the workers at once, since a bot may never return."""
        for process in list((self._pool._processes or {}).values()):
            process.kill()
        self._pool.shutdown(wait, cancel_futures=True)


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Workers started meanwhile would otherwise each fill every core with BLAS threads."""
    unset = [name for name in _LIBRARY_THREADS if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _interruptibly(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Only a busy worker heeds Ctrl-C. An idle one would die with a traceback."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return function(*args, **kwargs)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """The workers of the Dask scheduler at that address."""
    require_extra("cluster", "--scheduler")
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+/?", address):
        raise ValueError(f"A scheduler's address looks like tcp://127.0.0.1:8786, not {address!r}.")
    from distributed import Client

    connect: Any = Client  # Dask has no type annotations here.
    logging.disable(logging.ERROR)  # Dask logs a lost scheduler with pages of tracebacks.
    try:
        with connect(address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False) as client:
            if not client.nthreads():
                print(f"The scheduler at {address} has no worker yet; waiting.", file=sys.stderr)
            yield client.get_executor(pure=False)
    finally:
        logging.disable(logging.NOTSET)
