"""`maumau train`"""

import argparse

from .options import add_rules, add_seed, rules_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from ..training.settings import FLAGS

    parser.add_argument("--out", required=True, metavar="DIR", help="the run's folder")
    add_rules(parser)
    add_seed(parser)
    for setting in FLAGS:
        flag, facts = f"--{setting.name.replace('_', '-')}", setting.metadata
        if facts["kind"] is bool:
            parser.add_argument(flag, action="store_true", help=facts["meaning"])
            continue
        default = "" if setting.default in (None, "") else f" (default: {setting.default})"
        parser.add_argument(
            flag,
            type=str.lower if "choices" in facts else facts["kind"],
            choices=facts.get("choices"),
            default=setting.default,
            metavar=None
            if "choices" in facts
            else {int: "N", float: "X", str: "TEXT"}[facts["kind"]],
            help=facts["meaning"] + default,
        )


def run(arguments: argparse.Namespace) -> None:
    from ..training.run import train
    from ..training.settings import FLAGS, TrainSettings

    given = {setting.name: getattr(arguments, setting.name) for setting in FLAGS}
    rules = rules_from(arguments)
    print(f"Saved {train(TrainSettings(arguments.out, rules=rules, seed=arguments.seed, **given))}")
