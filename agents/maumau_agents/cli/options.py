"""The flags that several commands share."""

import argparse

from maumau_env import RULE_FIELDS, Rules, as_rules, parse_rule


def add_rules(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--players", type=int, metavar="N", help="2 to 4 seats (default: 2)")
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help=f"a house rule; may be repeated. Fields: {', '.join(RULE_FIELDS)}",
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
    for text in arguments.rule:
        if "=" not in text:
            raise ValueError(f"--rule {text!r} is not FIELD=VALUE.")
    given = dict(parse_rule(*text.split("=", 1)) for text in arguments.rule)
    players = arguments.players
    if players is not None and given.setdefault("num_players", players) != players:
        raise ValueError("--players and --rule num_players disagree.")
    return as_rules(base, **given)
