"""The program that a Python bot runs in: it passes each request on to the bot's `Player`."""

import os
import pickle
import sys
import threading
import time
import warnings
from collections import Counter
from typing import IO, Any

from numba.core import event

from ..driver import Driver
from ..errors import NOT_MADE, BotError, describe
from ..player import Query
from . import protocol
from .protocol import Message

HEARTBEAT_SECONDS = 0.02


def main() -> None:
    """The pipes move out of the bot's reach: its `print` goes to standard error."""
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        server = _Server(replies)
        while request := protocol.read_request(requests):
            server.answer(request)


class _Server(event.Listener):  # type: ignore[misc]
    """While the bot gets on with a request, or Numba compiles for it, a thread says so."""

    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._driver: Any = None
        self._reported: Counter[str] = Counter()
        self._warnings: list[str] = []
        self._busy, self._compilers = threading.Event(), 0
        warnings.showwarning = lambda message, *_, **__: self._warnings.append(str(message))
        event.register("numba:compiler_lock", self)
        threading.Thread(target=self._beat, daemon=True).start()

    def answer(self, request: Message) -> None:
        kind = request.pop("type")
        self._busy.set()
        try:
            reply = self._hello(request) if kind == "hello" else self._call(kind, request)
        except BaseException as error:  # No terminal reaches us, so even Ctrl-C is the bot's own.
            culprit = self._driver and self._driver.player.culprit
            reply = {"error": describe(error), "culprit": culprit}
            if isinstance(error, BotError):
                reply["error"] = error.reason.removeprefix(NOT_MADE)
        self._busy.clear()
        counts = self._counts()
        reply |= {"counts": counts - self._reported, "warnings": self._warnings}
        self._reported, self._warnings = counts, []
        self._send(reply)

    def _hello(self, request: Message) -> Message:
        self._driver, self._reported = None, Counter()  # The last bot may be large.
        make, rules = pickle.loads(request["make"])
        self._driver = driver = Driver(make(rules, request["seed"]), rules)
        return {"capabilities": driver.capabilities, "provenance": driver.provenance}

    def _call(self, method: str, arguments: Message) -> Message:
        player = self._driver.player
        if method == "act":
            return {"actions": player.act_on(Query(**arguments)).tolist()}
        if method == "probabilities":
            return {"probabilities": player.probabilities_of(Query(**arguments)).tolist()}
        getattr(player, method)(**arguments)
        return {}

    def _counts(self) -> Counter[str]:
        driver = self._driver
        return driver.counts() if driver else Counter()

    def _send(self, message: Message) -> None:
        self._replies.write(protocol.encode(message))
        self._replies.flush()

    def _beat(self) -> None:
        while self._busy.wait():
            before = self._counts()
            time.sleep(HEARTBEAT_SECONDS)
            if self._busy.is_set() and (self._compilers or self._counts() != before):
                self._send(protocol.HEARTBEAT)

    def on_start(self, _: object) -> None:
        self._compilers += 1

    def on_end(self, _: object) -> None:
        self._compilers -= 1
