"""The flags that several commands share."""

import argparse
from dataclasses import asdict, replace
from typing import Any

from maumau_env import Rules

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--players", type=int, metavar="N", help="2 to 4 seats (default: 2)")
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help=f"a house rule; may be repeated. Fields: {', '.join(asdict(Rules()))}",
    )


def add_seed(parser: argparse.ArgumentParser, default: int | None = 0) -> None:
    shown = "a new one" if default is None else default
    parser.add_argument(
        "--seed",
        type=int,
        default=default,
        metavar="S",
        help=f"fixes all chance (default: {shown})",
    )


def rules_from(arguments: argparse.Namespace, base: Rules | None = None) -> Rules:
    """The rules that `--players` and `--rule` ask for."""
    given: dict[str, Any] = dict(_parse_rule(text) for text in arguments.rule)
    players = arguments.players
    if players is not None and given.setdefault("num_players", players) != players:
        raise ValueError("--players and --rule num_players disagree.")
    return replace(base or Rules(), **given)


def _parse_rule(text: str) -> tuple[str, int | bool]:
    name, equals, value = (part.strip().lower() for part in text.partition("="))
    name, defaults = name.replace("-", "_"), asdict(Rules())
    if not equals or name not in defaults:
        raise ValueError(f"--rule {text!r} is not FIELD=VALUE with one of {', '.join(defaults)}.")
    if isinstance(defaults[name], bool):
        if value not in _TRUTH:
            raise ValueError(f"{name} must be true or false, not {value!r}.")
        return name, _TRUTH[value]
    try:
        return name, int(value)
    except ValueError:
        raise ValueError(f"{name} must be a whole number, not {value!r}.") from None
