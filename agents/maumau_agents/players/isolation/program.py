"""Our side of a bot that is a program: any command, or our own server with a Python bot in it."""

import hashlib
import os
import shlex
import shutil
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import Rules

from ..agent import Agent, Ints, Probabilities, checked_rows
from ..backend import Backend, Capabilities, Provenance, Query
from ..driver import Driver
from ..errors import FAILED, NOT_MADE, BotError, describe
from ..user_code import read_source, refuse_utf16
from . import protocol
from .process import LONGEST_LINE, POOL, Process
from .protocol import Message

T = TypeVar("T")

MOVE_SECONDS = 60.0  # Unless the user says otherwise, so that no run waits for ever.
LOAD_SECONDS = 60.0
BATCH_SECONDS = 10.0  # The most that a request may stay silent beyond the time of one choice.
MOST_HEARTBEATS = 100_000  # For one request. More are a flood.

# It finds what we find, and runs no `__main__` of the user's a second time.
_SERVER = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    f"from {__package__}.serve import main; main()"
)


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

    def start(self) -> Process:
        program, *arguments = self.words
        installed = Path(program).name == program and shutil.which(program)
        return Process([installed or str(Path(self.folder, program)), *arguments], self.folder)


def command_file(path: Path) -> Path | None:
    """The `bot.cmd` that this path is or holds. Naming the folder of a run never starts one."""
    files = [*path.iterdir()] if path.is_dir() else [path]
    if any(file.name in ("agent.safetensors", "settings.json") for file in files):
        return None
    return next((file for file in files if file.name.lower() == "bot.cmd"), None)


class ProgramBackend(Backend):
    """If the program hangs, dies or breaks the protocol, the next call starts it again."""

    compile_seconds = 0.0  # That its heartbeats may add to a request.

    def __init__(
        self, command: Command, name: str, rules: Rules, seed: int, seconds: float = MOVE_SECONDS
    ) -> None:
        self._command, self._name, self._rules = command, name, rules
        self._seed, self._seconds, self._key = seed, seconds, (command, name)
        self._process: Process | None = None
        self._row_by_row, self.provenance = False, Provenance()
        self._counts: Counter[str] = Counter()
        try:
            self._greet()
        except BaseException:
            self.close()
            raise

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own."""
        if self.capabilities.remembers:
            raise TypeError(f"To copy {self._name} and its memory, run it with in_process=True.")
        return vars(self) | {"_process": None}

    def act(self, query: Query) -> Ints:
        return self._ask("act", protocol.read_actions, query)

    def probabilities(self, query: Query) -> Probabilities:
        return self._ask("probabilities", protocol.read_probabilities, query)

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._greet()

    def reset(self, slots: Ints) -> None:
        self._call("reset", {"slots": slots}, bool, len(slots))

    def watch(self, slots: Ints, movers: Ints, actions: Ints) -> None:
        step = {"slots": slots, "movers": movers, "actions": actions}
        self._call("watch", step, bool, len(slots))

    def counts(self) -> Counter[str]:
        return self._counts.copy()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            POOL.give_back(self._key, process)

    # What our own server does differently

    def _greeting(self) -> Message:
        return {"rules": self._rules.to_dict(), "seed": self._seed % protocol.SEEDS}

    def _read_greeting(self, reply: Message) -> None:
        self._fields, self.capabilities = protocol.read_greeting(reply)

    def _request(self, query: Query) -> Message:
        events = self.capabilities.history > 0
        return {"positions": protocol.positions(self._fields, events, self._rules, query)}

    def _note(self, reply: Message) -> None:
        """Hears each reply, an error too."""

    # Asking

    def _greet(self) -> None:
        try:
            if not (self._process and self._process.is_alive):
                self._process = POOL.take(self._key) or self._command.start()
        except OSError as error:
            cause = f"{self._command.words[0]} cannot be started: {error.strerror}."
            raise BotError(self._name, f"{NOT_MADE} {cause}", lost_process=True) from None
        request = {"type": "hello", "protocol": protocol.VERSION, **self._greeting()}
        self._exchange(request, self._read_greeting, rows=0)

    def _ask(self, kind: str, read: Callable[..., NDArray[Any]], query: Query) -> NDArray[Any]:
        """A batch that is silent for too long may only be large, so it is asked row by row."""
        rows = len(query.masks)
        if rows == 1 or not self._row_by_row:
            try:
                return self._call(kind, self._request(query), partial(read, rows=rows), rows)
            except BotError as error:
                if not error.timed_out or rows == 1 or self.capabilities.remembers:
                    raise
        self._row_by_row, answers = True, []
        for index in range(rows):
            try:
                answers.append(self._ask(kind, read, query.take([index])))
            except BotError as error:
                error.index = index
                raise
        return np.concatenate(answers)

    def _call(self, kind: str, request: Message, read: Callable[[Message], T], rows: int) -> T:
        if self._process is None or self._process.owner != os.getpid():
            self._greet()
        return self._exchange({"type": kind, **request}, read, rows)

    def _exchange(self, request: Message, read: Callable[[Message], T], rows: int) -> T:
        """`rows` is the number of choices that it has time for, and 0 for loading."""
        process, self._process = self._process, None  # Until it has answered.
        assert process is not None
        try:
            reply = self._reply(process, protocol.encode(request), rows)
            answer: Any = None if reply.get("error") else read(reply)
        except ValueError as error:
            reason = str(error) if rows else f"{NOT_MADE} It {error}"
            failure = BotError(self._name, reason, lost_process=True)
            failure.timed_out = isinstance(error.__cause__, TimeoutError)
            raise failure from None
        else:
            self._process = process
        finally:
            if self._process is None:
                process.kill()
        self._note(reply)
        if reply.get("error"):
            words = " ".join(str(reply["error"]).split())[:400].rstrip(".")
            index = int(reply["index"]) if reply.get("index") in range(rows) else None
            raise BotError(self._name, f"{FAILED if rows else NOT_MADE} {words}.", index)
        return answer  # type: ignore[no-any-return]

    def _reply(self, process: Process, request: bytes, rows: int) -> Message:
        """The first line that is no heartbeat."""
        silence = total = max(LOAD_SECONDS, self._seconds)
        task = "to load"
        if rows:
            choices = 1 if self.capabilities.row_by_row else rows
            silence = min(choices * self._seconds, self._seconds + BATCH_SECONDS)
            total = rows * self._seconds + self.compile_seconds
            task = "for a choice" if choices == 1 else f"for {rows} choices at once"
        began = time.monotonic()
        try:
            for _ in range(MOST_HEARTBEATS):
                line, request = process.exchange(request, silence), b""
                if len(line) == LONGEST_LINE:
                    raise ValueError(f"flooded its output, with {protocol.quoted(line)}.")
                if not line.endswith(b"\n"):
                    raise ValueError(f"{process.end()}{_after_half(line)}.")
                if (reply := protocol.read_reply(line)) != protocol.HEARTBEAT:
                    return reply
                if time.monotonic() - began > total:
                    raise TimeoutError
        except TimeoutError as error:
            half = b"" if time.monotonic() - began > total > silence else process.last_words()
            raise ValueError(f"took more than {silence:g} s {task}{_after_half(half)}.") from error
        raise ValueError("flooded its output with heartbeats.")


def _after_half(line: bytes) -> str:
    return f", after half a line: {protocol.quoted(line)}" if line else ""


class ServerBackend(ProgramBackend):
    """A Python bot in our own server, which takes arrays and keeps the bot's memory."""

    compile_seconds = LOAD_SECONDS

    def __init__(
        self,
        make: Callable[[Rules, int], Agent],
        name: str,
        rules: Rules,
        seed: int,
        seconds: float,
    ) -> None:
        try:
            self._make = np.frombuffer(cloudpickle.dumps((make, rules)), np.uint8)
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to a process of its own ({describe(error)}). Name its file."
            ) from error
        words = sys.executable, "-c", _SERVER, *map(str, sys.path)
        super().__init__(Command(words, str(Path.cwd())), name, rules, seed, seconds)

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._call("seed", {"seed": seed}, bool, rows=1)

    def _greeting(self) -> Message:
        return {"make": self._make, "seed": self._seed}

    def _read_greeting(self, reply: Message) -> None:
        self.capabilities = Capabilities(*reply["capabilities"])
        digest, fields = reply["provenance"]
        self.provenance = Provenance(digest, tuple(fields))

    def _request(self, query: Query) -> Message:
        return query._asdict()

    def _note(self, reply: Message) -> None:
        self._counts.update(reply.get("counts"))
        for message in reply.get("warnings", ()):
            warnings.warn(f"{self._name}: {message}", stacklevel=1)


class ProgramAgent:
    """A command as an object with `act`. Its process ends when this object does."""

    def __init__(self, command: Command, name: str, rules: Rules, seed: int) -> None:
        self._driver = Driver(ProgramBackend(command, name, rules, seed), rules, name)
        self.history, self.seed = self._driver.history, self._driver.seed

    @property
    def probabilities(self) -> Callable[..., Probabilities]:
        if not self._driver.capabilities.has_probabilities:
            raise AttributeError("This program gives no probabilities.")
        return self._probabilities

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        events = None if histories is None else np.asarray(histories, np.int16)
        return self._driver.act(np.arange(len(seen)), 0, seen, masks, None, events, check=False)

    def _probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Probabilities:
        events = None if histories is None else np.asarray(histories, np.int16)
        return self._driver.probabilities(*checked_rows(observations, action_masks), events)
