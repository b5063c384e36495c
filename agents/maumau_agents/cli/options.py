"""The flags that several commands share."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from maumau_env import PRESETS, RULE_FIELDS, Rules, parse_rule

if TYPE_CHECKING:
    from ..players.loading.factory import AgentLike


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--preset",
        metavar="NAME",
        help=f"the rules of a table, with --players and --rule on top: {', '.join(PRESETS)} "
        "(default: those of the runs that are named, or standard)",
    )
    parser.add_argument(
        "--players", type=int, metavar="N", help="2 to 4 seats (default: a run's own, or 2)"
    )
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help=f"a house rule; may be repeated. Fields: {', '.join(RULE_FIELDS)}",
    )


def add_seed(
    parser: argparse.ArgumentParser, default: int | None = 0, only_if_typed: bool = False
) -> None:
    """With `only_if_typed`, the default is the caller's to fill in."""
    shown = "a new one" if default is None else default
    parser.add_argument(
        "--seed",
        type=int,
        default=argparse.SUPPRESS if only_if_typed else default,
        metavar="S",
        help=f"fixes all chance (default: {shown})",
    )


def add_bot_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--move-seconds",
        type=float,
        metavar="S",
        help="the time that a bot has for one choice (default: 60)",
    )
    parser.add_argument(
        "--in-process",
        action="store_true",
        help="run Python bots in this process and without a limit, for a debugger",
    )


def bot_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"move_seconds": arguments.move_seconds, "in_process": arguments.in_process}


def rules_from(
    arguments: argparse.Namespace, base: Rules | None = None, agents: Iterable["AgentLike"] = ()
) -> Rules:
    """What `--preset`, `--players` and `--rule` ask for, on top of the rules of the named runs.

    `base` holds where none of `agents` is a run.
    """
    from ..players.loading.factory import factory_for, rules_for

    runs = [factory for factory in map(factory_for, agents) if factory.rules]
    return rules_for(runs, None if runs else base, **typed_rules(arguments))


def typed_rules(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields that were typed. A preset stands for all of them but the number of players."""
    for text in arguments.rule:
        if "=" not in text:
            raise ValueError(f"--rule {text!r} is not FIELD=VALUE.")
    typed = dict(parse_rule(*text.split("=", 1)) for text in arguments.rule)
    for flag, field in (("preset", "preset"), ("players", "num_players")):
        if (given := getattr(arguments, flag)) is not None:
            _, value = parse_rule(field, str(given))
            if typed.setdefault(field, value) != value:
                raise ValueError(f"--{flag} and --rule {field} disagree.")
    if "preset" not in typed:
        return typed
    preset = PRESETS[typed.pop("preset")]
    return {name: getattr(preset, name) for name in RULE_FIELDS if name != "num_players"} | typed
