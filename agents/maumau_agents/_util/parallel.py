"""Processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WORKERS = 256
_LIBRARY_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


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
        with one_thread_each():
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
def one_thread_each() -> Iterator[None]:
    """Workers started meanwhile would otherwise each fill every core with BLAS threads."""
    unset = [name for name in _LIBRARY_THREADS if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)  # Another thread may have been here too.


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()


def exit_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _interruptibly(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Only a busy worker heeds Ctrl-C. An idle one would die with a traceback."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return function(*args, **kwargs)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
