"""`maumau tournament`"""

import argparse

from maumau_env._util.text import printable

from .._util.outputs import check_folder
from . import measuring
from .options import bot_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A folder of bots stands for each bot file, agent file and training folder in it, and for "
        "each subfolder's bot.py or bot.cmd."
    )
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=measuring.AGENT_FORMS)
    measuring.add_arguments(parser, on_error=None)
    parser.add_argument(
        "--feedback",
        type=measuring.absolute,
        metavar="DIR",
        help="afterwards, write a page for each entrant on its costliest habits",
    )


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import AgentRegistry, tournament

    if arguments.feedback:
        check_folder(arguments.feedback)
    entrants = AgentRegistry().enter(arguments.agents, "agents", folders=True)
    with measuring.publishing_partial(arguments):
        table = measuring.measure(arguments, tournament, arguments.agents, entrants)
    if arguments.feedback:
        from ..analysis.review import MATCHES, write_feedback

        write_feedback(
            {entrant.name: entrant for entrant in entrants},
            arguments.feedback,
            min(arguments.matches, MATCHES),
            table.setup.rules,
            arguments.seed,
            progress=True,
            **bot_options(arguments),
        )
        print(printable(f"Each entrant's feedback is in {arguments.feedback}."))
