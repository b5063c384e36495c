import signal

import pytest


@pytest.fixture(autouse=True, scope="session")
def signals_reach_children():
    """`nohup` and a shell's `&` ignore signals, and a child inherits that, but not a handler."""
    for name in ("SIGINT", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if name == "SIGINT" else lambda *_: 0)
