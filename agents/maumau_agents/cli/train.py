"""`maumau train`, and the flags of the training settings, which `maumau exploit` has too."""

import argparse
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from maumau_env._util.text import printable

from ..training.resolve import rules_in_force
from ..training.run_dir import SEEDS, STAGES, RunFolder
from ..training.settings import FLAGS, LEAGUE, RECIPES, TrainSettings, on_top, read_recipe
from . import measuring
from .options import add_bot_options, add_rules, add_seed, typed_rules

_PLACEHOLDERS = {int: "N", float: "X"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the run's folder")
    add_settings(parser, {}, league=read_recipe(LEAGUE))
    seeds: Any = parser.add_argument_group("several seeds")
    seeds.add_argument("--seeds", type=int, metavar="N", help="train N runs, in DIR/seed-0 and on")
    measuring.add_workers(seeds)


def run(arguments: argparse.Namespace) -> None:
    from ..training.multi_seed import train_seeds
    from ..training.run import train
    from ..training.stages import train_stages

    typed = typed_settings(arguments)
    recipe = read_recipe(arguments.config) if arguments.config else {}
    typed = {name: recipe[name] for name in recipe.keys() & {"out", "resume", "overwrite"}} | typed
    if "out" not in typed:
        raise ValueError("--out must name the run's folder.")
    folder = RunFolder(typed["out"])
    resumed = folder.holds() if typed.get("resume") else None
    several = arguments.seeds is not None or resumed == SEEDS
    if not several and (arguments.workers != 1 or arguments.scheduler):
        raise ValueError("--workers and --scheduler need --seeds. One run takes --threads.")
    if "stages" in recipe or (resumed == STAGES and not arguments.config):
        if several:
            raise ValueError("A recipe with stages takes --seed, and no --seeds.")
        if rules := typed_rules(arguments):
            typed["rules"] = rules
        paths = list(train_stages(arguments.config or folder.recipe, **typed).values())
    elif several:
        with measuring.executor_of(arguments) as executor:
            paths = train_seeds(settings_from(arguments, recipe, typed), arguments.seeds, executor)
    else:
        paths = [train(settings_from(arguments, recipe, typed))]
    print(*(printable(f"Saved {path}") for path in paths), sep="\n")


def add_settings(
    parser: argparse.ArgumentParser,
    defaults: Mapping[str, Any],
    league: Mapping[str, Any] = {},
    without: Collection[str] = (),
) -> None:
    """`defaults` are the command's own, and `league` those that a league has instead."""
    parser.add_argument(
        "--config",
        metavar="RECIPE",
        help=f"under the flags: a TOML file, a run's settings.json, or {', '.join(RECIPES)}",
    )
    add_seed(parser, only_if_typed=True)
    add_rules(parser)
    groups: dict[str, Any] = {}
    for name, flag in FLAGS.items():
        if name in (*without, "move_seconds", "in_process"):
            continue
        default, title = defaults.get(name, flag["default"]), flag["group"]
        shown = [] if default in (None, "") else [f"default: {default}".replace("builtin:", "")]
        if name in league and name != "opponent":
            shown.append(f"league: {league[name]}")
        note = f" ({'; '.join(shown)})" if shown not in ([], ["default: False"]) else ""
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        groups[title].add_argument(
            f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,  # Only what was typed goes on top of a recipe or a run.
            help=flag["meaning"] + note,
            **_how_to_read(name, flag),
        )
    add_bot_options(parser)


def _how_to_read(name: str, flag: Mapping[str, Any]) -> dict[str, Any]:
    kind, limits = flag["kind"], flag["limits"]
    if name in ("sampled", "exact"):  # A recipe or a stored run may have them on.
        return {"action": argparse.BooleanOptionalAction}
    if kind is bool:
        return {"action": "store_true"}
    if kind is str and limits:
        return {"type": str.lower, "choices": limits}
    how = {"type": kind, "metavar": flag.get("shown") or _PLACEHOLDERS[kind]}
    return how | {"nargs": "+", "action": "extend"} if name == "opponent" else how


def typed_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {name: vars(arguments).get(name) for name in ("out", "seed", *FLAGS)}
    return {name: value for name, value in values.items() if value is not None}


def settings_from(
    arguments: argparse.Namespace, recipe: Mapping[str, Any], typed: Mapping[str, Any]
) -> TrainSettings:
    """Typed rules go on top of those that would hold without them."""
    settings = TrainSettings(**on_top(recipe, typed))
    changes = typed_rules(arguments)
    return replace(settings, rules=rules_in_force(settings, **changes)) if changes else settings
