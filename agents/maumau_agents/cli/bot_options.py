"""The two flags of every command that may run a user's bot."""

import argparse
from typing import Any


def add_bot_options(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--move-seconds",
        type=float,
        metavar="S",
        help="the time that a bot has for one choice (default: 60)",
    )
    parser.add_argument(
        "--in-process",
        action="store_true",
        help="run Python bots in this process and without a limit, for a debugger",
    )


def bot_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"move_seconds": arguments.move_seconds, "in_process": arguments.in_process}
