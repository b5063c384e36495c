"""Rules as OpenSpiel's parameters: a preset, and fields that are numbers, truths or text."""

from typing import Any

from ..rule_text import format_rule, parse_rule
from ..rules import PRESETS, RULE_FIELDS, SPELLED_RANKS, Rules, as_rules


def _as_parameter(value: Any) -> int | str:
    """A rank such as 9 is spelled out, since the game string would turn it into a number."""
    if isinstance(value, int):
        return value
    text = format_rule(value)
    return SPELLED_RANKS[text] if text.isdecimal() else text


DEFAULTS = {"preset": "standard"} | {
    name: _as_parameter(getattr(Rules(), name)) for name in RULE_FIELDS
}


def read_parameters(parameters: dict[str, Any]) -> tuple[Rules, dict[str, Any]]:
    """The rules, and the fewest parameters that name them."""
    given = dict(parse_rule(name, str(value)) for name, value in _given(parameters).items())
    rules, preset = as_rules(None, **given), given.get("preset", "standard")
    changes = rules.changes(PRESETS[preset])
    return rules, {"preset": preset} | {name: _as_parameter(v) for name, v in changes.items()}


def _given(parameters: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults that `load_game` fills in, which would undo the preset.

    It lists the user's parameters by name and then the rest by name, so the defaults are the last
    run of rising names.
    """
    names = list(parameters)
    start = max((at for at in range(1, len(names)) if names[at] < names[at - 1]), default=0)
    filled_in = names[start:] if start and len(names) == len(DEFAULTS) else []
    return {k: v for k, v in parameters.items() if k not in filled_in or v != DEFAULTS.get(k)}
