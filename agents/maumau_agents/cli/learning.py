"""What `train` and `exploit` share: a flag for each training setting."""

import argparse
from collections.abc import Collection, Mapping
from typing import Any

from ..training.settings import FLAGS
from .options import add_rules, add_seed, rules_from

_PLACEHOLDERS = {int: "N", float: "X"}


def add_settings(
    parser: argparse.ArgumentParser, defaults: Mapping[str, Any], without: Collection[str] = ()
) -> None:
    add_rules(parser)
    add_seed(parser)
    for setting in FLAGS:
        if setting.name in without:
            continue
        flag, facts = f"--{setting.name.replace('_', '-')}", setting.metadata
        default = defaults.get(setting.name, setting.default)
        how: dict[str, Any] = {"action": "store_true"}
        if "choices" in facts:
            how = {"type": str.lower, "choices": facts["choices"]}
        elif facts["kind"] is not bool:
            how = {
                "type": facts["kind"],
                "metavar": facts.get("shown") or _PLACEHOLDERS[facts["kind"]],
            }
        shown = f" (default: {default})" if default else ""
        # Only what was typed is passed on, since a resumed run keeps its own settings.
        parser.add_argument(flag, default=argparse.SUPPRESS, help=facts["meaning"] + shown, **how)


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {flag.name: getattr(arguments, flag.name) for flag in FLAGS if flag.name in arguments}
    return given | {"rules": rules_from(arguments), "seed": arguments.seed}
