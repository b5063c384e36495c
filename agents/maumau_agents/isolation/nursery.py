"""A process that has loaded our code and knows no seed. Bots are forked from it in milliseconds.

Each bot gets a warden, a parent that runs no user's code. When the run lets go of the lifeline,
or is killed, the warden kills the bot and all that the bot has started.
"""

import mmap
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from .._util.signals import SIGNALS
from .child import serve, warm_up


def main(descriptor: int) -> NoReturn:
    orders = socket.socket(fileno=descriptor)
    del sys.argv[1:]
    # With these two ignored, a warden leaves no zombie, and a bot may print to any terminal.
    for number in (*SIGNALS, signal.SIGCHLD, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    warm_up()
    while descriptors := socket.recv_fds(orders, 1, 3)[1]:
        if not os.fork():
            try:
                orders.close()
                _guard(*descriptors)
            finally:
                os._exit(0)
        for each in descriptors:
            os.close(each)
    os._exit(0)


def _guard(channel: int, pulse: int, lifeline: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (bot := os.fork()):
        os.close(lifeline)
        _become_bot(socket.socket(fileno=channel), pulse)
    os.close(channel)
    with suppress(OSError):
        os.setpgid(bot, bot)  # Here too, since either side may come first.
    with suppress(OSError):
        os.read(lifeline, 1)
    for kill in (os.killpg, os.kill):  # The bot may have left its group.
        with suppress(OSError):
            kill(bot, signal.SIGKILL)
    os.write(lifeline, b"%d" % os.waitstatus_to_exitcode(os.waitpid(bot, 0)[1]))


def _become_bot(channel: socket.socket, pulse: int) -> NoReturn:
    os.setpgid(0, 0)
    for number in SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    np.random.seed()  # noqa: NPY002, or all bots would share one stream.
    # If a process of the bot's kept the channel open, a crash would look like thinking.
    channel.set_inheritable(False)
    os.register_at_fork(after_in_child=channel.close)
    floats: Any = memoryview(mmap.mmap(pulse, 0)).cast("d")
    serve(channel, floats)
