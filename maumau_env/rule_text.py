"""A rule's value as text, for records, flags and OpenSpiel's game string."""

import re
from typing import Any

from .rules import RULE_FIELDS, Rules, checked_rule

_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def parse_rule(name: str, text: str) -> tuple[str, Any]:
    """The field that `name` means, or `"preset"`, and the value that `text` spells.

    The value is checked alone. Pass all of them to `as_rules` at once, since some fields only
    make sense together.
    """
    if not isinstance(name, str) or not isinstance(text, str):
        raise TypeError(f"A rule's name and text must be strings, not {name!r} and {text!r}.")
    field, word = "_".join(name.lower().replace("-", " ").split()), text.strip().lower()
    if field == "preset":
        Rules.preset(word)
        return field, word
    if field not in RULE_FIELDS:
        raise ValueError(f"{name[:40]!r} is no rule. The rules: {', '.join(RULE_FIELDS)}.")
    return field, checked_rule(field, _value(field, word))


def format_rule(value: Any) -> str:
    """A field's value as `parse_rule` reads it. It has no comma, at which OpenSpiel would split."""
    if isinstance(value, tuple | list):
        return " ".join(map(str, value))
    return value if isinstance(value, str) else str(value).lower()


def _value(field: str, word: str) -> Any:
    items = re.findall(r"""[^\s,()\[\]'"]+""", word)  # Python's brackets and quotes do no harm.
    if field == "ranks":
        return items
    if field == "card_points":
        return [_number(f"Each of {field}", item) for item in items]
    if word in ("none", "null") and (field.endswith("_rank") or field == "free_stocks"):
        return None
    if field.endswith("_rank"):
        return word.strip("'\"")
    if not isinstance(getattr(Rules, field), bool):
        return _number(field, word)
    if word not in _TRUE + _FALSE:
        raise ValueError(f"{field} must be true or false, not {word[:40]!r}.")
    return word in _TRUE


def _number(field: str, word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise ValueError(f"{field} must be a whole number, not {word[:40]!r}.") from None
