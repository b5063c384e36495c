"""`maumau benchmark`"""

import argparse

from . import measuring
from .options import add_bot_options, bot_options

_OUTPUTS = "json", "csv", "latex", "curves"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "methods",
        nargs="*",
        metavar="METHOD",
        help="a folder of runs of the task, or a finished agent, which is outside the budget; "
        "LABEL=NAME shows it as LABEL",
    )
    add("--task", metavar="NAME", help="the task (default: that of the runs)")
    add("--list", action="store_true", help="show the tasks")
    add_bot_options(parser)
    measuring.add_outputs(parser, _OUTPUTS)


def run(arguments: argparse.Namespace) -> None:
    from ..benchmarking.scores import benchmark
    from ..benchmarking.suite import list_tasks
    from ..reporting import show

    if arguments.list:
        if any(vars(arguments)[name] for name in ("methods", "task", *_OUTPUTS)):
            raise ValueError("--list takes nothing else.")
        show(list_tasks())
        return
    measuring.check_outputs(arguments, arguments.methods)
    results = benchmark(arguments.methods, arguments.task, progress=True, **bot_options(arguments))
    measuring.publish(results, arguments)
