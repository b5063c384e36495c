"""The processes of a run's bots: started on demand, kept between jobs, and ended with the run."""

import mmap
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._util.parallel import exit_with_parent, one_thread_each
from . import clock, wire
from .child import serve, warm_up

CAN_FORK = hasattr(os, "fork")
MOST_IDLE = 4  # One table's.
LINGER_SECONDS = 1  # A worker is not told that a run is over, so it waits this long for a job.

_START_NURSERY = (
    f"import sys; sys.path[:] = sys.argv[2:]; from {__package__}.nursery import main; "
    "main(int(sys.argv[1]))"
)


class BotProcess:
    def __init__(
        self, name: str, channel: socket.socket, pulse: Any, kill: Callable[[], int | None]
    ) -> None:
        self.name, self.channel, self.pulse, self.kill = name, channel, pulse, kill
        self.answers = wire.Reader(channel, wire.LONGEST_ANSWER)


class Processes:
    """Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._alive: set[BotProcess] = set()
        self._idle: list[BotProcess] = []
        self._nursery: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self.owned = self.started = self._closed = False

    def take(self, name: str) -> BotProcess:
        """An idle process of that bot, or else a new one."""
        with self._lock:
            if self._closed:
                raise ChildProcessError("The run is over.")
            for process in self._idle:
                if process.name == name:
                    self._idle.remove(process)
                    return process
            channel, theirs = socket.socketpair()
            channel.settimeout(None)
            with theirs:
                process = BotProcess(name, channel, *(self._fork if CAN_FORK else _spawn)(theirs))
            self._alive.add(process)
            self.started = True
        try:
            process.answers.read()
        except (EOFError, OSError):
            raise ChildProcessError(f"No process could be started for {name}.") from None
        return process

    def give_back(self, process: BotProcess) -> None:
        with self._lock:
            self._idle.append(process)
            if len(self._idle) > MOST_IDLE:
                self.end(self._idle.pop(0))

    def end(self, process: BotProcess) -> int | None:
        """Its exit status, if that is known: below zero for a signal."""
        with self._lock:
            if process not in self._alive:
                return None
            self._alive.remove(process)
        with process.channel:
            return process.kill()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end_nursery()
            for process in list(self._alive):
                self.end(process)

    def _fork(self, channel: socket.socket) -> tuple[Any, Callable[[], int | None]]:
        if self._nursery is None or self._nursery[0].poll() is not None:
            self._end_nursery()
            self._nursery = _start_nursery()
        lifeline, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as file:
            theirs.setblocking(True)
            channel.setblocking(True)
            file.truncate(mmap.PAGESIZE)
            socket.send_fds(
                self._nursery[1], [b"+"], [each.fileno() for each in (channel, file, theirs)]
            )
            pulse = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")

        def kill() -> int | None:
            with lifeline, suppress(OSError, ValueError):
                lifeline.shutdown(socket.SHUT_WR)
                return int(lifeline.recv(8))
            return None

        return pulse, kill

    def _end_nursery(self) -> None:
        if self._nursery:
            process, orders = self._nursery
            process.kill()
            process.wait()
            orders.close()


def _start_nursery() -> tuple[subprocess.Popen[bytes], socket.socket]:
    orders, theirs = socket.socketpair()
    command = [sys.executable, "-c", _START_NURSERY, str(theirs.fileno()), *map(str, sys.path)]
    with theirs, one_thread_each():
        theirs.setblocking(True)
        # Out of reach of the terminal's keys, but in our session, which a scheduler may track.
        how: dict[str, Any] = {"stdin": subprocess.DEVNULL, "process_group": 0}
        return subprocess.Popen(command, pass_fds=[theirs.fileno()], **how), orders


def _spawn(channel: socket.socket) -> tuple[Any, Callable[[], int | None]]:
    """Windows cannot fork, so there each process loads our code for itself."""
    context = multiprocessing.get_context("spawn")
    pulse = context.RawArray("d", clock.SIZE)
    process = context.Process(target=_serve_spawned, args=(channel, pulse))
    with one_thread_each():
        process.start()

    def kill() -> int | None:
        process.kill()
        process.join()
        return process.exitcode

    return pulse, kill


def _serve_spawned(channel: socket.socket, pulse: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    del sys.argv[1:]
    warm_up()
    serve(channel, pulse)


_lock = threading.Lock()
_runs: dict[tuple[int, str], Processes] = {}  # By process id too, since a fork inherits this.
_users: Counter[Processes] = Counter()


@contextmanager
def processes_of(run: str, owner: bool = False) -> Iterator[Processes]:
    """Those of that run here. They end when the owner leaves, or soon after the last other user."""
    key = os.getpid(), run
    with _lock:
        processes = _runs.setdefault(key, Processes())
        _users[processes] += 1
        processes.owned |= owner

    def leave() -> None:
        with _lock:
            _users[processes] -= 1
            if last := not _users[processes]:
                del _users[processes], _runs[key]
        if last or owner:
            processes.close()

    try:
        yield processes
    finally:
        if owner or processes.owned or not processes.started:
            leave()
        else:
            timer = threading.Timer(LINGER_SECONDS, leave)
            timer.daemon = True
            timer.start()
