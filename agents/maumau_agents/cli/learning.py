"""What `train` and `exploit` share: a flag for each training setting."""

import argparse
from collections.abc import Collection, Mapping
from typing import Any

from maumau_env import as_rules

from ..training.run_dir import RunFolder
from ..training.settings import FLAGS
from .options import add_rules, add_seed, rules_from, typed_rules

_PLACEHOLDERS = {int: "N", float: "X"}


def add_settings(
    parser: argparse.ArgumentParser, defaults: Mapping[str, Any], without: Collection[str] = ()
) -> None:
    add_rules(parser)
    add_seed(parser, only_if_typed=True)
    for setting in FLAGS:
        if setting.name in without:
            continue
        flag, facts = f"--{setting.name.replace('_', '-')}", setting.metadata
        default = defaults.get(setting.name, setting.default)
        how: dict[str, Any] = {"action": "store_true"}
        if setting.name == "sampled":  # A league has it on.
            how = {"action": argparse.BooleanOptionalAction}
        if "choices" in facts:
            how = {"type": str.lower, "choices": facts["choices"]}
        elif facts["kind"] is not bool:
            how = {
                "type": facts["kind"],
                "metavar": facts.get("shown") or _PLACEHOLDERS[facts["kind"]],
            }
        if facts.get("many"):
            how["nargs"] = "+"
        shown = f" (default: {default})" if default else ""
        # Only what was typed is passed on, since a resumed run keeps its own settings.
        parser.add_argument(flag, default=argparse.SUPPRESS, help=facts["meaning"] + shown, **how)


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    typed = ("seed", *(flag.name for flag in FLAGS))
    given = {name: getattr(arguments, name) for name in typed if name in arguments}
    if typed_rules(arguments):  # On a resumed run, the fields that were not typed stay its own.
        folder = RunFolder(arguments.out or ".")
        folder = folder.of_seed(seeds[0]) if (seeds := folder.seeds()) else folder
        resumed = given.get("resume") and folder.settings.exists()
        given["rules"] = rules_from(
            arguments, as_rules(folder.load_settings().rules if resumed else None)
        )
    return given
