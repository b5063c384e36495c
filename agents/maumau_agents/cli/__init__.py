"""The `maumau` command. Each command is a module with `add_arguments` and `run`."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from .._util.progress import say
from .._util.signals import INTERRUPTED, interruptible

COMMANDS = {
    "train": "Train an agent, against a named opponent or by self-play.",
    "evaluate": "Measure win rates, with 95% intervals.",
    "tournament": "Play all against all, and rate the agents.",
    "compare": "Compare groups of training runs, counting the spread between seeds.",
    "benchmark": "Put runs of a fixed task, or a finished agent, beside the baselines.",
    "exploit": "Train a best response to an agent, to see how beatable it is.",
    "dataset": "Let agents play, and write their moves as Parquet shards.",
    "export": "Write a trained network as an ONNX model, for use in any language.",
    "play": "Sit down at the table yourself.",
    "replay": "Show a saved match step by step, or write it as a GIF.",
    "review": "Find the costly moves of a saved match, or the costly habits of a bot.",
}
USERS_MISTAKE, READER_LEFT = 2, 141  # Exit statuses.

# As torch says it in a `RuntimeError`: on the CPU, on Windows, on a GPU, and from C++.
_NO_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|bad_alloc")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USERS_MISTAKE, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="maumau", description="Train, measure and play Mau Mau agents.")
    asked = chosen is not None and chosen.startswith("--v")  # The game is slow to load.
    version = import_module("maumau_env").__version__ if asked else ""
    parser.add_argument("--version", action="version", version=f"maumau {version}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary.replace("%", "%%"), description=summary)
        if name == chosen:  # Only the chosen command pays for its imports.
            module = import_module(f".{name}", __name__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake is a `ValueError`, an `OSError` or an `ImportError`."""
    words = list(sys.argv[1:] if argv is None else argv)
    with interruptible(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {_one_line(message)}")
        try:
            arguments = _parser(words[0] if words else None).parse_args(words)
            status = int(arguments.run(arguments) or 0)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # For the flush at exit.
            return READER_LEFT
        except (ValueError, OSError, ImportError, MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
                say(f"maumau {words[0]}: Out of memory. {_one_line(error)}".rstrip())
            elif isinstance(error, RuntimeError):
                raise
            else:
                for cause in error, *getattr(error, "__notes__", ()):
                    say(f"maumau {words[0]}: {_one_line(cause)}")
            return USERS_MISTAKE
        except KeyboardInterrupt as interrupt:
            say("")
            say(f"Interrupted. {_one_line(interrupt)}".rstrip())
            return INTERRUPTED
    return status


def _one_line(error: object) -> str:
    return " ".join(str(error).splitlines())
