"""The `maumau` command. Each command is a module with `add_arguments` and `run`."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from maumau_env._util.text import printable

from .. import __version__
from .._util.signals import INTERRUPTED, interruptible
from .._util.surroundings import undisturbed

COMMANDS = {
    "train": "Train an agent, against a named opponent or by self-play.",
    "evaluate": "Measure win rates, with 95% intervals.",
    "tournament": "Play all against all, and rate the agents.",
    "compare": "Compare groups of training runs, counting the spread between seeds.",
    "exploit": "Train a best response to an agent, to see how beatable it is.",
    "dataset": "Let agents play, and write their moves as Parquet shards.",
    "play": "Sit down at the table yourself.",
    "replay": "Show a saved match step by step, or write it as a GIF.",
    "review": "Find the costly moves of a saved match, or the costly habits of a bot.",
}
USERS_MISTAKE = 2

# As torch says it in a `RuntimeError`: on the CPU, on Windows, on a GPU, and from C++.
_NO_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|bad_alloc")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USERS_MISTAKE, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="maumau", description="Train, measure and play Mau Mau agents.")
    parser.add_argument("--version", action="version", version=f"maumau {__version__}")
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
    with interruptible(), undisturbed() as write_errors:
        try:
            with undisturbed(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                arguments = _parser(words[0] if words else None).parse_args(words)
                status = int(arguments.run(arguments) or 0)
            if write_errors:
                raise write_errors[0]
        except (ValueError, OSError, ImportError, MemoryError, RuntimeError) as error:
            no_memory = isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))
            if isinstance(error, RuntimeError) and not no_memory:
                raise
            cause = "Out of memory. " * no_memory + _one_line(error)
            print(f"maumau {words[0]}: {cause}".rstrip(), file=sys.stderr)
            return USERS_MISTAKE
        except KeyboardInterrupt as interrupt:
            print(f"\nInterrupted. {_one_line(interrupt)}".rstrip(), file=sys.stderr)
            return INTERRUPTED
    return status


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Warning: {_one_line(message)}", file=sys.stderr)


def _one_line(error: BaseException | str) -> str:
    return printable(" ".join(str(error).splitlines()))
