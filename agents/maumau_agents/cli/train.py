"""`maumau train`"""

import argparse

from .._util.text import printable
from ..training.run_dir import RunFolder
from . import learning, measuring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the run's folder")
    learning.add_settings(parser, {})
    add("--seeds", type=int, metavar="N", help="train N runs, in DIR/seed-0, DIR/seed-1 and so on")
    measuring.add_workers(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..training.multi_seed import train_seeds
    from ..training.run import train
    from ..training.settings import TrainSettings

    settings = TrainSettings(arguments.out, **learning.settings_from(arguments))
    if arguments.seeds is not None or (settings.resume and RunFolder(settings.out).seeds()):
        with measuring.executor_of(arguments) as executor:
            paths = train_seeds(settings, arguments.seeds, executor)
    elif arguments.workers != 1 or arguments.scheduler:
        raise ValueError("--workers and --scheduler need --seeds. One run takes --threads.")
    else:
        paths = [train(settings)]
    print(*(printable(f"Saved {path}") for path in paths), sep="\n")
