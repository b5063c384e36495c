"""`maumau evaluate`"""

import argparse

from . import measuring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=measuring.AGENT_FORMS)
    measuring.add_against(parser)
    measuring.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import GREEDY, evaluate

    agents, against = arguments.agents, arguments.against or [GREEDY]
    with measuring.publishing_partial(arguments):
        measuring.measure(arguments, evaluate, agents, [*agents, *against], against=against)
