"""A bot as a program: any command, or our own `serve` with a Python bot in it.

Either is a `process` that speaks the `protocol` of docs/protocol.md.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from maumau_env import Rules

from ..agent import Agent, Ints, Probabilities
from ..errors import FAILED, NOT_MADE, BotError, describe
from ..player import Capabilities, Player, Query
from . import protocol
from .process import LONGEST_LINE, Command, Process, give_back, take_idle
from .protocol import Message

MOVE_SECONDS = 60.0  # Unless the user says otherwise, so that no run waits for ever.
LOAD_SECONDS = 60.0
BATCH_SECONDS = 10.0  # The most that a request may stay silent beyond the time of one choice.
RETRY_SECONDS = 10.0  # The most for each row of a silent request, when it is asked again.
MOST_HEARTBEATS = 100_000  # For one request. More are a flood.

# It finds what we find, and runs no `__main__` of the user's a second time.
_SERVER = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    f"from {__package__}.serve import main; main()"
)


class ProgramPlayer(Player):
    """If the program hangs, dies or breaks the protocol, the next call starts it again."""

    compile_seconds = 0.0  # That its heartbeats may add to a request.

    def __init__(
        self, command: Command, name: str, rules: Rules, seed: int, seconds: float = MOVE_SECONDS
    ) -> None:
        self._command, self.name, self._seconds = command, name, seconds
        self._process: Process | None = None
        self._row_by_row = False
        try:
            super().__init__(rules, seed)
        except BaseException:
            self.close()
            raise

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own."""
        if self.capabilities.remembers:
            raise TypeError(f"To copy {self.name} and its memory, run it with in_process=True.")
        return vars(self) | {"_process": None}

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._greet()

    def act_on(self, query: Query) -> Ints:
        return np.asarray(self._ask("act", query))

    def probabilities_of(self, query: Query) -> Probabilities:
        return np.asarray(self._ask("probabilities", query))

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            give_back((self._command, self.name), process)

    # What our own server does differently

    def _greeting(self) -> Message:
        return {"rules": self.rules.to_dict(), "seed": self._seed % protocol.SEEDS}

    def _read_greeting(self, reply: Message) -> None:
        self._fields, self.capabilities = protocol.read_greeting(reply)

    def _request(self, query: Query) -> Message:
        return {"positions": protocol.positions(self._fields, self.rules, query)}

    def _note(self, reply: Message) -> None:
        """Hears each reply, an error too."""

    # Asking

    def _greet(self) -> None:
        try:
            if not (self._process and self._process.is_alive):
                self._process = take_idle((self._command, self.name)) or Process(self._command)
        except OSError as error:
            cause = f"{self._command.words[0]} cannot be started: {error.strerror}."
            raise BotError(self.name, f"{NOT_MADE} {cause}", lost_process=True) from None
        greeting = {"protocol": protocol.VERSION, **self._greeting()}
        self._call("hello", greeting, seconds=max(LOAD_SECONDS, self._seconds))

    def _ask(self, kind: str, query: Query) -> Any:
        """A batch that is silent for too long may only be large, so it is asked row by row.

        That once, a row has a short time, so that a hang does not cost the whole limit again.
        """
        rows, silent, seconds = len(query.masks), None, self._seconds
        if rows <= 1 or not self._row_by_row:
            try:
                return self._call(kind, self._request(query), rows)
            except BotError as error:
                if not error.timed_out or rows <= 1 or self.capabilities.remembers:
                    raise
                if seconds > RETRY_SECONDS:
                    silent, seconds = error, RETRY_SECONDS
        self._row_by_row, answers = True, []
        for row in range(rows):
            try:
                answers.append(self._call(kind, self._request(query.take([row])), 1, seconds))
            except BotError as error:
                if silent and error.timed_out:  # This row has not had its full time.
                    raise silent from None
                self.culprit = row
                raise
        return np.concatenate(answers)

    def _call(self, kind: str, request: Message, rows: int = 1, seconds: float = 0) -> Any:
        """It has `seconds`, by default its limit, for each of `rows` choices."""
        if self._process is None or self._process.owner != os.getpid():
            self._greet()
        process, self._process, self.culprit = self._process, None, None  # Until it has answered.
        assert process is not None
        try:
            reply = self._reply(process, {"type": kind, **request}, rows, seconds or self._seconds)
            answer = None if reply.get("error") else self._read(kind, reply, rows)
            self._process = process
        except ValueError as error:
            reason = f"{NOT_MADE} It {error}" if kind == "hello" else str(error)
            failure = BotError(self.name, reason, lost_process=True)
            failure.timed_out = isinstance(error.__cause__, TimeoutError)
            raise failure from None
        finally:
            if self._process is None:
                process.kill()
        self._note(reply)
        if reply.get("error"):
            words = " ".join(str(reply["error"]).split())[:400].rstrip(".")
            raise BotError(self.name, f"{NOT_MADE if kind == 'hello' else FAILED} {words}.")
        return answer

    def _read(self, kind: str, reply: Message, rows: int) -> Any:
        if kind == "hello":
            self._read_greeting(reply)
        if kind == "act":
            return protocol.read_actions(reply, rows)
        return protocol.read_probabilities(reply, rows) if kind == "probabilities" else None

    def _reply(self, process: Process, message: Message, rows: int, seconds: float) -> Message:
        """The first line that is no heartbeat."""
        choices = 1 if self.capabilities.row_by_row else max(rows, 1)
        silence = min(choices * seconds, seconds + BATCH_SECONDS)
        total = rows * seconds + self.compile_seconds
        request, began = protocol.encode(message), time.monotonic()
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
            task = "for a choice" if choices == 1 else f"for {choices} choices at once"
            task = "to load" if message["type"] == "hello" else task
            half = b"" if time.monotonic() - began > total > silence else process.last_words()
            raise ValueError(f"took more than {silence:g} s {task}{_after_half(half)}.") from error
        raise ValueError("flooded its output with heartbeats.")


def _after_half(line: bytes) -> str:
    return f", after half a line: {protocol.quoted(line)}" if line else ""


class ServerPlayer(ProgramPlayer):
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
        if self._process:
            self._call("seed", {"seed": seed})
        else:
            self._greet()

    def reset_slots(self, slots: Ints) -> None:
        self._call("reset_slots", {"slots": slots}, len(slots))

    def watch_slots(self, slots: Ints, movers: Ints, actions: Ints) -> None:
        step = {"slots": slots, "movers": movers, "actions": actions}
        self._call("watch_slots", step, len(slots))

    def _greeting(self) -> Message:
        return {"make": self._make, "seed": self._seed}

    def _read_greeting(self, reply: Message) -> None:
        self.capabilities = Capabilities(*reply["capabilities"])
        self.weights_sha256, self.unfamiliar_rules = reply["provenance"]

    def _request(self, query: Query) -> Message:
        return query._asdict()

    def _note(self, reply: Message) -> None:
        self.culprit = reply.get("culprit")
        for counter, count in reply["counts"].items():
            setattr(self, counter, getattr(self, counter, 0) + count)
        for message in reply["warnings"]:
            warnings.warn(f"{self.name}: {message}", stacklevel=1)
