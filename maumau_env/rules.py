"""The options of the game."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .checks import in_range

MAX_PLAYERS = 4

_RANGES = {
    "num_players": (2, MAX_PLAYERS),
    "target_score": (1, 10_000),
    "hand_size": (2, 7),
    "max_round_turns": (1, 10_000),
}


@dataclass(frozen=True)
class Rules:
    """The house rules of a match. The defaults are the standard game of docs/rules.md."""

    num_players: int = 2
    target_score: int = 150
    hand_size: int = 5
    max_round_turns: int = 200
    auto_calls: bool = False
    stack_sevens: bool = True
    play_after_debt: bool = False
    jack_on_jack: bool = True
    nine_reverses: bool = True
    jack_finish_doubles: bool = False
    start_card_acts: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _RANGES:
                value = in_range(field.name, value, *_RANGES[field.name])
            elif isinstance(value, bool | np.bool_):
                value = bool(value)
            else:
                raise TypeError(f"{field.name} must be True or False, not {value!r}.")
            object.__setattr__(self, field.name, value)


RULE_FIELDS = tuple(field.name for field in fields(Rules))


def as_rules(rules: Rules | None = None, **changes: Any) -> Rules:
    """`rules` checked, or the standard game for `None`, with these fields changed."""
    if rules is None:
        rules = Rules()
    if not isinstance(rules, Rules):
        raise TypeError(f"rules must be a Rules or None, not {rules!r}.")
    for name in changes.keys() - RULE_FIELDS:
        raise TypeError(f"{name!r} is no setting and no rule. The rules: {', '.join(RULE_FIELDS)}.")
    return replace(rules, **changes) if changes else rules
