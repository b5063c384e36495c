"""Jobs on an executor: this machine's processes, a Dask cluster, or any that a user passes."""

import logging
import multiprocessing
import os
import re
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from .extras import require_extra

J = TypeVar("J")
T = TypeVar("T")

MAX_WORKERS, MAX_ON_WINDOWS = 256, 61  # Windows cannot wait for more processes.
JOBS_AHEAD = 256  # How many are with the executor at once. This keeps memory flat.
RETRIES = 3
POLL_SECONDS = 0.5  # On Windows, Ctrl-C does not end a wait that has no timeout.
CONNECT_SECONDS = 10

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def check_executor(executor: Executor | None) -> None:
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")


def run_jobs(
    executor: Executor, function: Callable[[J], T], jobs: Iterable[J], describe: Callable[[J], str]
) -> Generator[T, None, None]:
    """The results in the order of the jobs. A lost worker costs time, never a result."""

    def submit(job: J) -> Future[T] | None:
        try:
            return executor.submit(function, job)
        except BrokenExecutor:  # A plain `ProcessPoolExecutor` never recovers.
            warnings.warn("The executor has lost a worker; going on without it.", stacklevel=1)
            return None

    waiting, pending = iter(jobs), deque[tuple[J, Future[T] | None]]()
    try:
        while True:
            pending.extend((job, submit(job)) for job in islice(waiting, JOBS_AHEAD - len(pending)))
            if not pending:
                return
            # A lost job goes again before the others, so it is blamed only if it kills its worker.
            job, losses = pending[0][0], 0
            while (future := pending[0][1]) and _was_lost(future):
                if (losses := losses + 1) > RETRIES:
                    raise ChildProcessError(f"Each worker that took {describe(job)} died.")
                pending[0] = job, submit(job)
            pending.popleft()
            if losses:
                for index, (other, promise) in enumerate(list(pending)):
                    if promise and promise.done() and _was_lost(promise):
                        pending[index] = other, submit(other)
            yield future.result() if future else function(job)
    finally:
        for _, future in pending:
            if future:
                future.cancel()


def _was_lost(future: Future[Any]) -> bool:
    """Wait for it, and say whether its worker died."""
    try:
        while True:
            with suppress(TimeoutError):
                error = future.exception(POLL_SECONDS)
                return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
    except CancelledError:
        raise ConnectionError("The executor dropped a job. Has its scheduler stopped?") from None


class LocalWorkers(Executor):
    """loky's pool, which starts anew when a worker dies. Its workers never outlive it."""

    def __init__(self, workers: int) -> None:
        from loky import get_reusable_executor

        most = MAX_ON_WINDOWS if sys.platform == "win32" else MAX_WORKERS
        if not 1 <= workers <= most:
            raise ValueError(f"workers must be from 1 to {most}, not {workers:,}.")
        theirs, self._ours = multiprocessing.Pipe(duplex=False)
        self._pool = partial(
            get_reusable_executor,
            workers,
            timeout=None,
            initializer=_prepare_worker,
            initargs=(theirs,),
            # Or each worker would fill every core with threads.
            env={name: os.environ.get(name, "1") for name in ONE_THREAD},
        )

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        with suppress(BrokenExecutor):  # It may break between the two calls.
            return self._pool().submit(fn, *args, **kwargs)  # type: ignore[no-any-return]
        return self.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the workers at once. loky's `kill_workers` fails once a future was cancelled."""
        pool = self._pool()
        self._ours.close()
        pool.shutdown(wait)


def _prepare_worker(parent: Any) -> None:
    """Ctrl-C is the parent's business. The pipe closes when that is done, or killed."""

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """The workers of a Dask scheduler."""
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
