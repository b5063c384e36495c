"""Rules as OpenSpiel's parameters: a preset, and fields that are numbers, truths or text."""

from typing import Any

from ..rules import PRESETS, SPELLED_RANKS, Rules, as_rules, format_rule, parse_rule


def _as_parameter(name: str, value: Any) -> int | str:
    """A parameter has one type. So a rank such as 9 is spelled out, and no endgame is 0."""
    if isinstance(value, int) or name == "free_stocks":
        return 0 if value is None else value
    text = format_rule(value)
    return SPELLED_RANKS[text] if text.isdecimal() else text


def _as_rule(name: str, value: Any) -> tuple[str, Any]:
    text = "none" if (name, value) == ("free_stocks", 0) else str(value)
    return parse_rule("num_players" if name == "players" else name, text)


DEFAULTS = {"preset": "standard", "players": 2} | {
    name: _as_parameter(name, value) for name, value in vars(Rules()).items()
}


def read_parameters(parameters: dict[str, Any]) -> tuple[Rules, dict[str, Any]]:
    """The rules, and the fewest parameters that name them."""
    typed = _given(parameters)
    if len({typed[name] for name in ("players", "num_players") if name in typed}) > 1:
        raise ValueError("players and num_players are one parameter, and must not differ.")
    given = dict(_as_rule(name, value) for name, value in typed.items())
    rules, preset = as_rules(None, **given), given.get("preset", "standard")
    changes = rules.changes(PRESETS[preset])
    return rules, {"preset": preset} | {k: _as_parameter(k, v) for k, v in changes.items()}


def _given(parameters: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults that `load_game` fills in, which would undo the preset.

    It lists the user's parameters by name and then the rest by name, so the defaults are the last
    run of rising names.
    """
    names = list(parameters)
    start = max((at for at in range(1, len(names)) if names[at] < names[at - 1]), default=0)
    filled_in = names[start:] if start and len(names) == len(DEFAULTS) else []
    return {k: v for k, v in parameters.items() if k not in filled_in or v != DEFAULTS.get(k)}
