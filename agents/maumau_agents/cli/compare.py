"""`maumau compare`"""

import argparse

from . import measuring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agents",
        nargs="+",
        metavar="GROUP",
        help="a folder of runs, as --seeds makes it; LABEL=DIR shows it as LABEL. "
        "The code of a run's custom network is run",
    )
    measuring.add_against(parser)
    measuring.add_arguments(parser, outputs=[*measuring.OUTPUTS, "latex", "curves"])


def run(arguments: argparse.Namespace) -> None:
    from ..benchmarking.comparison import compare, read_groups
    from ..evaluation import GREEDY

    groups, against = read_groups(arguments.agents), arguments.against or [GREEDY]
    agents = [run.agent for runs in groups.values() for run in runs if run.agent]
    measuring.measure(arguments, compare, groups, [*agents, *against], against=against)
