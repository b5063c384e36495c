"""Ctrl-C, a job scheduler's SIGTERM and a closed terminal's SIGHUP all stop long work alike."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
INTERRUPTED = 130  # The exit status.

_DEFAULTS = signal.SIG_DFL, signal.default_int_handler


class Interrupted(KeyboardInterrupt):
    """Long work was stopped by a signal. `results` holds what it had finished, if anything.

    Examples:
        >>> def stop(finished, total):
        ...     if finished > 2:
        ...         raise KeyboardInterrupt
        >>> try:
        ...     evaluate(["random", "expert"], matches=2, progress=stop)
        ... except Interrupted as interrupt:
        ...     print([result.agent for result in interrupt.results])
        ['random']
    """

    def __init__(self, message: str = "", results: Any = None) -> None:
        super().__init__(message)
        self.results = results


@dataclass
class _Listener:
    heard: threading.Event = field(default_factory=threading.Event)
    patient: bool = False

    def __call__(self, number: int, _: object) -> None:
        first = not self.heard.is_set()
        self.heard.set()
        # A terminal or a scheduler often sends its signal twice. Only a person means to insist.
        if (not self.patient) if first else number == signal.SIGINT:
            raise KeyboardInterrupt


_listening: dict[threading.Thread, _Listener] = {}  # Only the main thread hears signals.


@contextmanager
def interruptible() -> Iterator[None]:
    """Each of the signals raises `KeyboardInterrupt`, unless the program handles or ignores it."""
    thread = threading.current_thread()
    if thread is not threading.main_thread() or thread in _listening:
        yield
        return
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    before = {number: handler for number, handler in handlers.items() if handler in _DEFAULTS}
    _listening[thread] = listener = _Listener()
    try:
        for number in before:
            signal.signal(number, listener)
        yield
    finally:
        del _listening[thread]
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def defer_signals() -> Iterator[threading.Event]:
    """The first signal only sets the event, so that a step can finish. Ctrl-C after it raises."""
    with interruptible():
        listener = _listening.get(threading.current_thread()) or _Listener()
        before, listener.patient = listener.patient, True
        try:
            yield listener.heard
        finally:
            listener.patient = before


def was_signalled() -> bool:
    """Whether this thread has heard a signal, even one that it defers."""
    listener = _listening.get(threading.current_thread())
    return listener is not None and listener.heard.is_set()


def raise_if_interrupted() -> None:
    """For after a user's code, which may have swallowed the `KeyboardInterrupt`."""
    listener = _listening.get(threading.current_thread())
    if listener and listener.heard.is_set() and not listener.patient:
        raise KeyboardInterrupt
