"""`maumau compare`"""

import argparse

from . import measuring
from .options import add_bot_options, add_rules, add_seed, bot_options, rules_from

OUTPUTS = *measuring.OUTPUTS, "latex", "curves"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "groups",
        nargs="+",
        metavar="GROUP",
        help="a folder of runs, as --seeds makes it; LABEL=DIR shows it as LABEL. "
        "The code of a run's custom network is run",
    )
    measuring.add_against(parser)
    add("--matches", type=int, default=10_000, metavar="N", help="for each run (default: 10000)")
    add_rules(parser)
    add_seed(parser)
    add_bot_options(parser)
    measuring.add_workers(parser)
    measuring.add_outputs(parser, OUTPUTS)


def run(arguments: argparse.Namespace) -> None:
    from ..comparison import compare, read_groups
    from ..evaluation import GREEDY

    against = arguments.against or [GREEDY]
    measuring.check_outputs(arguments, [*arguments.groups, *against])
    groups = read_groups(arguments.groups)
    agents = [run.agent for runs in groups.values() for run in runs if run.agent]
    rules = rules_from(arguments, agents=[*agents, *against])
    with measuring.executor_of(arguments) as executor:
        results = compare(
            groups,
            against,
            rules,
            arguments.matches,
            arguments.seed,
            executor,
            progress=True,
            **bot_options(arguments),
        )
    measuring.publish(results, arguments)
