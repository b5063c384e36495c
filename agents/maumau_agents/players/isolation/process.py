"""A bot's command and its process: started on demand, kept between jobs, and ended with the run."""

import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Self

from ..._util.parallel import ONE_THREAD
from ..._util.signals import was_signalled
from ..user_code import read_source, refuse_utf16

LONGEST_LINE = 2**24
TICK_SECONDS = 0.1  # Windows hears Ctrl-C only between two waits.
EXIT_SECONDS = 2  # For a bot to finish its files, or its choice after a signal that we deferred.
LINGER_SECONDS = 2  # A worker is not told that a run is over, so it waits this long for a job.
MOST_IDLE = 32  # A class.
MOST_IDLE_ON_WORKER = 4  # One match's, since a machine has many workers.

# Waits until we write to it or die, and kills the bot with all that the bot has started.
_WATCHDOG = """
import os, signal, sys
os.read(0, 1)
if os.name == "nt":
    os.system(f"taskkill /F /T /PID {sys.argv[1]}")
else:
    os.killpg(int(sys.argv[1]), signal.SIGKILL)
"""


@dataclass(frozen=True)
class Command:
    """The words of a command, and the folder that it is started in."""

    words: tuple[str, ...]
    folder: str

    @classmethod
    def parse(cls, text: str, folder: str | os.PathLike[str] | None = None) -> Self:
        """Quotes group words. Nothing else is special, since a Windows path has backslashes."""
        lexer = shlex.shlex(text, posix=True)
        lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
        try:
            words = tuple(lexer)
        except ValueError:
            raise ValueError(f"The command {text!r} has a quote that is not closed.") from None
        if not words:
            raise ValueError("cmd: must be followed by a command, as in 'cmd:node bot.js'.")
        return cls(words, str(Path(folder or "").absolute()))

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """From a `bot.cmd`, whose one line is started in the folder of that file."""
        refuse_utf16(source := read_source(path), path)
        lines = source.decode("utf-8-sig", "replace").strip().splitlines()
        if len(lines) != 1:
            raise ValueError(f"{path} must hold one line, such as: node bot.js")
        return cls.parse(lines[0].removeprefix("cmd:"), path.parent)

    def sha256(self) -> str | None:
        """Of the file that it names, or of the hashes of several, one after another."""
        digests = []
        for word in self.words:
            name = word.partition("=")[2] if word.startswith("-") else word
            if os.path.isfile(file := Path(self.folder, name)):  # noqa: PTH113, for a long word.
                with file.open("rb") as stream:
                    digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        if len(digests) > 1:
            return hashlib.sha256("".join(digests).encode()).hexdigest()
        return digests[0] if digests else None


def command_file(path: Path) -> Path | None:
    """The `bot.cmd` that this path is or holds. Naming the folder of a run never starts one."""
    files = [*path.iterdir()] if path.is_dir() else [path]
    if any(file.name in ("agent.safetensors", "settings.json") for file in files):
        return None
    return next((file for file in files if file.name.lower() == "bot.cmd"), None)


class Process:
    """A subprocess that we write to and read lines from, and never wait for without a limit."""

    def __init__(self, command: Command) -> None:
        program, *arguments = command.words
        installed = Path(program).name == program and shutil.which(program)
        words = [installed or str(Path(command.folder, program)), *arguments]
        self._child = _start(words, command.folder, subprocess.PIPE, None)
        watch = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self._child.pid)]
        watchdog = _start(watch, None, subprocess.DEVNULL, subprocess.DEVNULL)
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        pipes = self._child.stdin, self._child.stdout, self._requests, self._lines
        threading.Thread(target=_relay, args=pipes, daemon=True).start()
        self.owner = os.getpid()  # A user's fork of our process inherits this object.
        self.kill = weakref.finalize(self, _kill, self._child, watchdog, self._requests, self.owner)

    @property
    def is_alive(self) -> bool:
        return self.owner == os.getpid() and self._child.poll() is None

    def exchange(self, request: bytes, seconds: float) -> bytes:
        """Write the request and read a line, which lacks its end if the process has died."""
        self._requests.put(request)
        waited = 0.0  # Counted in ticks, so that a suspended job is not charged for the pause.
        while waited < seconds:
            tick = min(TICK_SECONDS, seconds - waited)
            with suppress(Empty):
                return self._lines.get(timeout=tick)
            if not self.is_alive:  # One of its children holds the pipe open.
                return self.last_words()
            waited += tick
            if waited > EXIT_SECONDS and was_signalled():
                raise KeyboardInterrupt
        raise TimeoutError

    def last_words(self) -> bytes:
        """Kill it in the middle of an exchange. Returns what it had written of its line."""
        self.kill()
        with suppress(Empty):
            return self._lines.get(timeout=EXIT_SECONDS)
        return b""

    def hang_up(self) -> None:
        """The end of its input tells it to exit."""
        self._requests.put(None)

    def end(self) -> str:
        """Give it a moment to exit, and kill what is left. Returns how it ended, in words."""
        try:
            status = self._child.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its output"
        finally:
            self.kill()
        if -status in signal.Signals.__members__.values():
            return f"crashed, with {signal.Signals(-status).name}"
        return f"exited, with status {status}"


def _start(
    words: Sequence[str], folder: str | None, stdout: int, stderr: int | None
) -> "subprocess.Popen[bytes]":
    """In a group of its own, which Ctrl-C does not reach and which can be killed as one."""
    return subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        cwd=folder,
        env=ONE_THREAD | dict(os.environ),
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _relay(
    stdin: IO[bytes],
    stdout: IO[bytes],
    requests: SimpleQueue[bytes | None],
    lines: SimpleQueue[bytes],
) -> None:
    """In a thread, since that is the one way to wait for a pipe with a limit on every system."""
    while (request := requests.get()) is not None:
        with suppress(OSError):  # It has died, and the end of its output will say so.
            stdin.write(request)
            stdin.flush()
        lines.put(stdout.readline(LONGEST_LINE))
    with stdout, suppress(OSError):
        stdin.close()


def _kill(
    child: "subprocess.Popen[bytes]",
    watchdog: "subprocess.Popen[bytes]",
    requests: SimpleQueue[bytes | None],
    owner: int,
) -> None:
    if os.getpid() == owner:
        watchdog.communicate(b"!")
        child.kill()  # It may have left its group.
        child.wait()
        requests.put(None)


_idle: list[tuple[Hashable, Process]] = []  # Each under a key that stands for its bot.
_claims: list[int] = []  # How many of them each `reuse_processes` wants kept.
_pool_lock = threading.RLock()


def take_idle(key: Hashable) -> Process | None:
    with _pool_lock:
        for index, (bot, process) in enumerate(_idle):
            if bot == key and process.is_alive:
                return _idle.pop(index)[1]
    return None


def give_back(key: Hashable, process: Process) -> None:
    _idle.append((key, process))
    _end_surplus()


def _end_surplus() -> None:
    with _pool_lock:
        surplus = [_idle.pop(0)[1] for _ in range(len(_idle) - max(_claims, default=0))]
        for process in surplus:
            process.hang_up()
        for process in surplus:
            process.end()


def _release(claim: int) -> None:
    _claims.remove(claim)
    _end_surplus()


@contextmanager
def reuse_processes(linger: bool = False) -> Iterator[None]:
    """Meanwhile, the process of a closed driver waits for the next driver of the same bot.

    With `linger`, which is for a job on a worker, it waits a moment longer.
    """
    most = MOST_IDLE_ON_WORKER if linger else MOST_IDLE
    _claims.append(most)
    try:
        yield
    finally:
        if linger and _idle:
            timer = threading.Timer(LINGER_SECONDS, _release, [most])
            timer.daemon = True
            timer.start()
        else:
            _release(most)
