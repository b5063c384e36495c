"""Splits a batch's step among threads.

A step is over in less time than it takes to wake a thread and hand it the GIL. So a worker stays in
compiled code and polls the status of its chunks, until it has been idle for a millisecond or two.
The main thread does every chunk that nobody has taken, and so never waits for a worker that sleeps.
"""

import os
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from .._util.jit import Direct, compiled, inlined
from .intrinsics import CACHE_LINE, compare_and_swap
from .state import NONE
from .step import BatchBuffers, step

DONE, OPEN, TAKEN = range(3)  # The status of a chunk.
CHUNKS_PER_THREAD = 8
SPIN_LIMIT = 400_000  # Polls.

Status = NDArray[np.int64]  # One row per chunk, each a cache line of its own.


@inlined
def load(status: Status, chunk: int) -> int:
    """An atomic read. A plain one could be moved out of a loop that waits."""
    return compare_and_swap(status[chunk], 0, DONE, DONE)


@inlined
def take_chunk(status: Status, thread: int, turn: int) -> int:
    """Its own first, whose rows are in its cache; then a slower thread's, from the far end."""
    offset = turn if turn < CHUNKS_PER_THREAD else CHUNKS_PER_THREAD - 1 - turn
    chunk = (thread * CHUNKS_PER_THREAD + offset) % len(status)
    return chunk if compare_and_swap(status[chunk], 0, OPEN, TAKEN) == OPEN else NONE


# Both call `step` themselves, since each layer around it compiles the whole engine once more.


@compiled
def run_worker(status: Status, thread: int, spin_limit: int, buffers: BatchBuffers) -> None:
    idle = 0
    while idle < spin_limit:
        idle += 1
        if load(status, thread * CHUNKS_PER_THREAD) != DONE:
            idle = 0
            for turn in range(len(status)):
                chunk = take_chunk(status, thread, turn)
                if chunk != NONE:
                    step(buffers, chunk)
                    compare_and_swap(status[chunk], 0, TAKEN, DONE)


def run_main(status: Status, buffers: BatchBuffers) -> None:
    for chunk in range(len(status) - 1, -1, -1):
        compare_and_swap(status[chunk], 0, DONE, OPEN)
    for turn in range(len(status)):
        chunk = take_chunk(status, 0, turn)
        if chunk != NONE:
            step(buffers, chunk)
            compare_and_swap(status[chunk], 0, TAKEN, DONE)
    for chunk in range(len(status)):
        while load(status, chunk) != DONE:
            pass


_run_main = Direct(run_main, nogil=True)


class StepThreadPool:
    """The calling thread, and `threads - 1` workers."""

    def __init__(self, buffers: BatchBuffers) -> None:
        self._buffers, self.threads = buffers, len(buffers.scratch) // CHUNKS_PER_THREAD
        self._status = np.full((len(buffers.scratch), CACHE_LINE // 8), DONE)
        self._workers: dict[int, Future[None] | None] = dict.fromkeys(range(1, self.threads))
        self._process: int | None = None  # The one in which the workers live.
        if self._workers:
            run_worker(self._status, 0, 0, buffers)  # Compiles it here, where Ctrl-C is heard.

    def step(self) -> None:
        if self._workers:
            self._wake_workers()
        _run_main.call(self._status, self._buffers)

    def _wake_workers(self) -> None:
        if self._process != os.getpid():  # A fork takes no threads along.
            self._pool = ThreadPoolExecutor(len(self._workers), "maumau")
            self._workers, self._process = dict.fromkeys(self._workers), os.getpid()
        try:
            for thread, worker in self._workers.items():
                if worker is None or worker.done():
                    arguments = self._status, thread, SPIN_LIMIT, self._buffers
                    self._workers[thread] = self._pool.submit(run_worker, *arguments)
        except RuntimeError:  # No more threads start once the main one has ended.
            self._workers = {}
