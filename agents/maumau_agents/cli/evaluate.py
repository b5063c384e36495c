"""`maumau evaluate`"""

import argparse

from . import measuring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        metavar="AGENT",
        help="each fills all other seats in turn (default: greedy)",
    )
    measuring.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import evaluate

    measuring.measure(arguments, evaluate, against=arguments.against or ["greedy"])
