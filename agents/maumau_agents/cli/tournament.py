"""`maumau tournament`"""

import argparse

from . import measuring

add_arguments = measuring.add_arguments


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import tournament

    measuring.measure(arguments, tournament)
