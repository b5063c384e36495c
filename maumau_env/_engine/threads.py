"""Shares a batch's step among threads.

A step is over in less time than it takes to wake a thread and hand it the GIL. So a helper stays in
compiled code and watches a board for its share of the next step, until it has been idle for a
millisecond or two. The leader does every share that nobody has taken, and so never waits for a
helper that is asleep.
"""

import os
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from .._util.jit import Direct, compiled, inlined
from .intrinsics import CACHE_LINE, swap_if
from .step import Work, step

DONE, OPEN, TAKEN = range(3)  # What the board shows for a share.
SHARES_PER_THREAD = 8
PATIENCE = 400_000  # Looks at the board.

Board = NDArray[np.int64]  # One row per share, each a cache line of its own.


@inlined
def posted(board: Board, share: int) -> int:
    """An atomic read. A plain one could be moved out of a loop that waits."""
    return swap_if(board[share], 0, DONE, DONE)


@inlined
def do_shares(board: Board, thread: int, work: Work) -> None:
    """Its own first, whose rows are in its cache; then a slower thread's, from the far end."""
    own = thread * SHARES_PER_THREAD
    for turn in range(len(board)):
        offset = turn if turn < SHARES_PER_THREAD else SHARES_PER_THREAD - 1 - turn
        share = (own + offset) % len(board)
        if swap_if(board[share], 0, OPEN, TAKEN) == OPEN:
            step(work, share)
            swap_if(board[share], 0, TAKEN, DONE)


@compiled
def help_out(board: Board, thread: int, patience: int, work: Work) -> None:
    idle = 0
    while idle < patience:
        idle += 1
        if posted(board, thread * SHARES_PER_THREAD) != DONE:
            do_shares(board, thread, work)
            idle = 0


def lead(board: Board, work: Work) -> None:
    for share in range(len(board) - 1, -1, -1):
        swap_if(board[share], 0, DONE, OPEN)
    do_shares(board, 0, work)
    for share in range(len(board)):
        while posted(board, share) != DONE:
            pass


_lead = Direct(lead, nogil=True)


class Crew:
    """The calling thread, which leads, and `threads - 1` helpers."""

    def __init__(self, work: Work) -> None:
        self._work, self.threads = work, len(work.drafts) // SHARES_PER_THREAD
        self._board = np.full((len(work.drafts), CACHE_LINE // 8), DONE)
        self._helpers: dict[int, Future[None] | None] = dict.fromkeys(range(1, self.threads))
        self._process: int | None = None  # The one in which the helpers live.
        if self._helpers:
            help_out(self._board, 0, 0, work)  # Compiles it here, where Ctrl-C is heard.

    def step(self) -> None:
        if self._helpers:
            self._wake_helpers()
        _lead.call(self._board, self._work)

    def _wake_helpers(self) -> None:
        if self._process != os.getpid():  # A fork takes no threads along.
            self._pool = ThreadPoolExecutor(len(self._helpers), "maumau")
            self._helpers, self._process = dict.fromkeys(self._helpers), os.getpid()
        try:
            for thread, helper in self._helpers.items():
                if helper is None or helper.done():
                    arguments = self._board, thread, PATIENCE, self._work
                    self._helpers[thread] = self._pool.submit(help_out, *arguments)
        except RuntimeError:  # No more threads, as after the main one has ended. The leader copes.
            self._helpers = {}
