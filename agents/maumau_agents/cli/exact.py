"""`maumau exploit --exact`"""

import argparse

from . import measuring
from .options import rules_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--exact", action="store_true", help="solve for the best response; for small games")
    add("--max-size", type=float, metavar="N", help="with --exact: the largest tree to take on")


def run(arguments: argparse.Namespace) -> None:
    from ..analysis.exact import exploitability

    rules = rules_from(arguments, agents=[arguments.agent])
    measuring.check_outputs(arguments, [arguments.agent])
    names = "max_size", "move_seconds", "in_process"
    typed = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    measuring.publish(exploitability(arguments.agent, rules, progress=True, **typed), arguments)
