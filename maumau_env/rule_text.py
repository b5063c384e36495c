"""A rule's value as text, for records, flags and OpenSpiel's game string."""

from typing import Any

from .rules import RULE_FIELDS, Rules

_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def parse_rule(name: str, text: str) -> tuple[str, Any]:
    """The field that `name` means, in any letter case, and the checked value that `text` spells."""
    field, word = "_".join(name.lower().replace("-", " ").split()), text.strip().lower()
    if field not in RULE_FIELDS:
        raise ValueError(f"{name[:40]!r} is no rule. The rules: {', '.join(RULE_FIELDS)}.")
    if isinstance(getattr(Rules, field), bool):
        if word not in _TRUE + _FALSE:
            raise ValueError(f"{field} must be true or false, not {word[:40]!r}.")
        return field, word in _TRUE
    try:
        number: Any = int(word)
    except ValueError:
        raise ValueError(f"{field} must be a whole number, not {word[:40]!r}.") from None
    return field, getattr(Rules(**{field: number}), field)
