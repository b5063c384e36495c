"""The program of a bot's process: a `LocalBot` that answers requests."""

import io
import json
import math
import os
import sys
from socket import socket
from typing import Any, NoReturn

import numpy as np

from maumau_env import Batch

from .._util.surroundings import undisturbed
from ..players.adapters import DEFER
from ..players.loading.factory import factory_for
from ..players.loading.user_code import describe
from . import wire
from .clock import LOAD_SECONDS, Clock, Pulse
from .local import LocalBot, Mistake, Place


def warm_up() -> None:
    """Load our own compiled code, so that no bot is charged for the time."""
    batch = Batch(num_games=1)
    bot = LocalBot(factory_for(lambda view: DEFER), Place(batch.rules, 0))
    bot.act(np.arange(1), batch.observations, batch.action_masks, np.zeros(1))


def serve(channel: socket, pulse: Pulse) -> NoReturn:
    """Say that we are ready, then answer until the other side leaves."""
    bot: Any = None
    clock = Clock(pulse)

    def answer(request: bytearray) -> dict[str, Any]:
        nonlocal bot
        try:
            method, arguments = wire.unpack(request)
        except Exception as error:
            return {"unreadable": describe(error)}
        try:
            if method == "make":
                bot, clock.grace = None, LOAD_SECONDS  # The last bot may be large.
                bot = LocalBot(arguments[0], arguments[1], clock.restart)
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
                message = json.dumps(answer(requests.read())).encode()
                clock.restart()  # For the next request.
                wire.send(channel, message)
    finally:
        os._exit(1)
