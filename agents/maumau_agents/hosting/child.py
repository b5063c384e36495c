"""The program of a bot's process: a `LocalBot` that answers requests."""

import io
import json
import math
import os
import sys
import time
from collections.abc import MutableSequence
from socket import socket
from typing import Any, NoReturn

import numpy as np
from numba.core import event

from maumau_env import Batch

from ..players.bot_code import describe
from ..players.bots import DEFER
from ..players.loading import recipe_for
from ..surroundings import undisturbed
from . import wire
from .local import LocalBot, Mistake, Place


def warm_up() -> None:
    """Load our own compiled code, so that no bot is charged for the time."""
    batch = Batch(num_games=1)
    bot = LocalBot(recipe_for(lambda view: DEFER), Place(batch.rules, 0))
    bot.act(np.arange(1), batch.observations, batch.action_masks, np.zeros(1))


class _Clock(event.Listener):  # type: ignore[misc]
    """Since when the bot has been thinking. Compiling, ours or its own, is part of loading."""

    def __init__(self, pulse: MutableSequence[float]) -> None:
        self._pulse, self._depth, self._began = pulse, 0, 0.0
        self.grace = 0.0  # The seconds of compiling that are still free.

    def begin(self, row: int) -> None:
        self._pulse[wire.BEGAN], self._pulse[wire.ROW] = time.monotonic(), row

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1 and self.grace > 0:
            self._began = time.monotonic()
            self._pulse[wire.BEGAN] = self._began + self.grace

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0 and self.grace > 0:
            self._pulse[wire.BEGAN] = now = time.monotonic()
            self.grace -= now - self._began


def serve(channel: socket, pulse: MutableSequence[float]) -> NoReturn:
    """Say that we are ready, then answer until the other side leaves."""
    bot: Any = None
    clock = _Clock(pulse)
    event.register("numba:compiler_lock", clock)

    def answer(request: bytearray) -> dict[str, Any]:
        nonlocal bot
        try:
            method, arguments = wire.unpack(request)
        except Exception as error:
            return {"unreadable": describe(error)}
        try:
            if method == "make":
                bot, clock.grace = None, wire.LOAD_SECONDS  # The last bot may be large.
                bot = LocalBot(arguments[0], arguments[1], clock.begin)
                return {"value": bot.traits}
            value = getattr(bot, method)(*arguments)
        except Mistake as mistake:
            return {"reason": mistake.reason}
        except KeyboardInterrupt as error:  # No terminal reaches us, so the bot has raised it.
            return {"reason": f"failed. {describe(error)}."}
        return {"value": value.tolist() if isinstance(value, np.ndarray) else value}

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # This process ends by being killed.
    requests = wire.Reader(channel, math.inf)
    try:
        with undisturbed():
            wire.send(channel, b"ready")
            while True:
                wire.send(channel, json.dumps(answer(requests.read())).encode())
    finally:
        os._exit(1)
