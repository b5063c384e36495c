"""`maumau tournament`"""

import argparse

from . import measuring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A folder of bots stands for each .py file in it, and each subfolder's bot.py."
    measuring.add_arguments(parser, on_error=None)


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import tournament

    measuring.measure(arguments, tournament)
