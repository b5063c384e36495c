"""The `maumau` command. Each command is a module with `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from ..text import printable

COMMANDS = {
    "train": "Train an agent, against a named opponent or by self-play.",
    "evaluate": "Measure win rates, with 95% intervals.",
    "tournament": "Play all against all, and rate the agents.",
    "exploit": "Train a best response to an agent, to see how beatable it is.",
    "play": "Sit down at the table yourself.",
    "replay": "Show a saved match step by step, or write it as a GIF.",
}
USERS_MISTAKE, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USERS_MISTAKE, f"{self.prog}: {message} (see {self.prog} --help)\n")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"maumau {version('maumau')}")
        parser.exit()


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="maumau", description="Train, measure and play Mau Mau agents.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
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
    try:
        arguments = _parser(words[0] if words else None).parse_args(words)
        return int(arguments.run(arguments) or 0)
    except (ValueError, OSError, ImportError) as error:
        print(f"maumau {words[0]}: {_one_line(error)}", file=sys.stderr)
        return USERS_MISTAKE
    except KeyboardInterrupt as interrupt:
        print(f"\nInterrupted. {_one_line(interrupt)}".rstrip(), file=sys.stderr)
        return INTERRUPTED


def _one_line(error: BaseException) -> str:
    return printable(" ".join(str(error).splitlines()))
