"""Splits a kernel's rows among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any


class Crew:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None

    def __reduce__(self) -> tuple[type["Crew"], tuple[int]]:
        return Crew, (self.threads,)

    def run(self, kernel: Callable[..., None], rows: int, *arguments: Any) -> None:
        if self._pool is None:
            kernel(0, rows, *arguments)
            return
        cuts = [rows * part // self.threads for part in range(self.threads + 1)]
        jobs = [self._pool.submit(kernel, a, b, *arguments) for a, b in pairwise(cuts[1:])]
        kernel(0, cuts[1], *arguments)
        wait(jobs)
