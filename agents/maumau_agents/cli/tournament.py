"""`maumau tournament`"""

import argparse
import warnings

from .._util.outputs import check_folder
from .._util.text import printable
from . import measuring
from .options import rules_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A folder of bots stands for each .py file in it, and each subfolder's bot.py."
    measuring.add_arguments(parser, on_error=None)
    parser.add_argument(
        "--feedback",
        type=measuring.absolute,
        metavar="DIR",
        help="afterwards, write a page for each entrant on its costliest habits",
    )


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import tournament

    if arguments.feedback:
        check_folder(arguments.feedback)
    measuring.measure(arguments, tournament)
    if arguments.feedback:
        _write_feedback(arguments)


def _write_feedback(arguments: argparse.Namespace) -> None:
    from ..analysis.review import MATCHES, write_feedback
    from ..evaluation import AgentRegistry

    roster = AgentRegistry()
    with warnings.catch_warnings(action="ignore"):  # The tournament has given them.
        roster.enter(arguments.agents, "agents", folders=True)
    how = (
        min(arguments.matches, MATCHES),
        rules_from(arguments, agents=roster.factories.values()),
        arguments.seed,
    )
    write_feedback(
        roster.factories,
        arguments.feedback,
        *how,
        progress=True,
        move_seconds=arguments.move_seconds,
    )
    print(printable(f"Each entrant's feedback is in {arguments.feedback}."))
