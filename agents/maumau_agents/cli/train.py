"""`maumau train`"""

import argparse

from ..text import printable
from . import learning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the run's folder")
    learning.add_settings(parser, {})


def run(arguments: argparse.Namespace) -> None:
    from ..training.run import train
    from ..training.settings import TrainSettings

    path = train(TrainSettings(arguments.out, **learning.settings_from(arguments)))
    print(printable(f"Saved {path}"))
