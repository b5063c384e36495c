"""`maumau compare`"""

import argparse
from typing import Any

from . import measuring
from .options import add_rules, add_seed, rules_from, typed_rules

OUTPUTS = *measuring.OUTPUTS, "latex", "curves"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "groups",
        nargs="+",
        metavar="GROUP",
        help="a folder of runs, as --seeds makes it; LABEL=DIR shows it as LABEL. "
        "The code of a run's own network is run",
    )
    measuring.add_against(parser)
    add("--matches", type=int, default=10_000, metavar="N", help="for each run (default: 10000)")
    add_rules(parser)
    add_seed(parser)
    measuring.add_workers(parser)
    measuring.add_outputs(parser, OUTPUTS)


def run(arguments: argparse.Namespace) -> None:
    from ..comparison.comparing import compare, shared_rules
    from ..comparison.groups import read_groups

    measuring.check_outputs(arguments)
    more: dict[str, Any] = {"matches": arguments.matches, "seed": arguments.seed, "progress": True}
    if typed_rules(arguments):  # What is not typed stays as in the first group's training.
        (first,) = read_groups(arguments.groups[:1]).values()
        more["rules"] = rules_from(arguments, shared_rules(first[:1]))
    with measuring.executor_of(arguments) as executor:
        results = compare(
            arguments.groups, arguments.against or ["greedy"], executor=executor, **more
        )
    measuring.publish(results, arguments)
