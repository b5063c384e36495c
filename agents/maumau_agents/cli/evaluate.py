"""`maumau evaluate`"""

import argparse

from . import measuring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    measuring.add_against(parser)
    measuring.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import GREEDY, evaluate

    measuring.measure(arguments, evaluate, against=arguments.against or [GREEDY])
