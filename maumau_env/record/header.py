"""A record's lines before its moves: the version, the rules, the deal and the seats."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._util.checks import as_seed
from .._util.text import default_name
from ..cards import NUM_CARDS
from ..game import Game
from ..rules import (
    MAX_PLAYERS,
    PRESETS,
    RULE_FIELDS,
    TIMED,
    Rules,
    as_rules,
    format_rule,
    parse_rule,
)
from .text import HEADING, Entry, parse_moves, spell_moves

VERSIONS = "1", "2", "3"  # The second added forfeits and presets, and the third the endgame.

_RULES = ("preset", *RULE_FIELDS)
_PLAYERS = tuple(map(default_name, range(MAX_PLAYERS)))
_FORFEITS = tuple(f"forfeit_{seat}" for seat in range(MAX_PLAYERS))
_KEYS = ("seed", "dealer", "deck", *_RULES, *_PLAYERS, *_FORFEITS, "moves")

_PLAIN = re.compile(r"\w([\w ./:@-]*\w)?")
_COMMENT = re.compile(r"(^|\s)#.*")


def write_header(
    rules: Rules,
    seed: int,
    dealer: int | None,
    deck: Sequence[int] | None,
    players: Sequence[str] | None,
    forfeits: Sequence[tuple[int, str]],
) -> str:
    preset = min(PRESETS, key=lambda name: len(rules.changes(name)))
    changes = {"num_players": rules.num_players} | rules.changes(preset)
    settings = {
        "preset": preset,
        **{name: format_rule(value) for name, value in changes.items()},
        "seed": seed,
        "dealer": dealer,
        "deck": deck and spell_moves(deck),
        **{_PLAYERS[seat]: _quote(name) for seat, name in enumerate(players or ())},
        **{_FORFEITS[seat]: _quote(reason) for seat, reason in forfeits},
    }
    lines = [f"{key}: {value}\n" for key, value in settings.items() if value is not None]
    return "".join([f"maumau record {VERSIONS[-1]}\n", *lines])


def read_header(entry: Entry) -> dict[str, Any]:
    """The checked arguments of `Record`, but for the moves, which `entry` holds next."""
    settings = _Settings(entry)
    if "seed" not in settings.lines:
        raise ValueError("A line such as 'seed: 7' must come before the moves.")
    rules = _rules(settings)
    start: dict[str, Any] = {"rules": rules}
    for key, value in settings.among("seed", "dealer", "deck"):
        start[key] = _cards(value) if key == "deck" else _number(key, value)
        if key == "seed":
            as_seed(start[key])
        else:
            Game(rules, 0, **{key: start[key]})
    count = rules.num_players
    if extra := next(settings.among(*_PLAYERS[count:], *_FORFEITS[count:]), None):
        raise ValueError(f"A match of {count} players has no {extra[0]}.")
    if names := {key: _unquote(value) for key, value in settings.among(*_PLAYERS)}:
        start["players"] = [names.get(key, key) for key in _PLAYERS[:count]]
    reasons = settings.among(*_FORFEITS)
    return start | {"forfeits": {_FORFEITS.index(key): _unquote(value) for key, value in reasons}}


class _Settings:
    """The `key: value` lines of an entry. It blames the line whose value was given out last."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.lines: dict[str, int] = {}
        self._values: dict[str, str] = {}
        heading = HEADING.fullmatch(next(entry))
        if not heading:
            raise ValueError(f"A record begins with 'maumau record {VERSIONS[-1]}'.")
        self.version = heading[1]
        if self.version not in VERSIONS:
            raise ValueError(f"This record has version {self.version}; only 1 to 3 are known.")
        for line in entry:
            key, value = self._new_key(line), line.partition(":")[2].strip()
            if key == "moves":
                entry.put_back(value)
                return
            self.lines[key] = entry.line
            free = key in _PLAYERS + _FORFEITS
            self._values[key] = value if free else value.partition("#")[0].strip()
        raise ValueError("The record ends before its 'moves:' line.")

    def _new_key(self, line: str) -> str:
        name, colon, _ = line.partition(":")
        key = "_".join(name.lower().replace("-", " ").split())
        if not colon or key not in _KEYS:
            raise ValueError(f"{line[:40]!r} is not 'key: value' with one of {', '.join(_KEYS)}.")
        if key in self.lines:
            raise ValueError(f"{key} was already given in line {self.lines[key]}.")
        return key

    def among(self, *keys: str) -> Iterator[tuple[str, str]]:
        for key, value in self._values.items():
            if key in keys:
                self.entry.line = self.lines[key]
                yield key, value


def _rules(settings: _Settings) -> Rules:
    fields = dict(parse_rule(key, value) for key, value in settings.among(*_RULES))
    # Where a preset now has an endgame, it had the ruling of `timed` before version 3.
    timed = settings.version < "3" and as_rules(fields.get("preset")).free_stocks
    try:
        return as_rules(**(TIMED | fields if timed else fields))
    except ValueError as error:  # Each is fine alone, so blame the last that takes part.
        named = [settings.lines[name] for name in fields if name in str(error)]
        settings.entry.line = max(named, default=settings.entry.line)
        raise


def _cards(value: str) -> list[int]:
    cards = parse_moves(value)
    if others := [card for card in cards if card >= NUM_CARDS]:
        raise ValueError(f"deck must list cards, and {spell_moves(others[:1])} is none.")
    return cards


def _number(key: str, value: str) -> int:
    if not re.fullmatch(r"\d{1,40}", value):
        raise ValueError(f"{key} must be a whole number in plain digits, not {value[:40]!r}.")
    return int(value)


def _quote(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _unquote(value: str) -> str:
    """A JSON string, or else the text as it stands. A `#` within a word starts no comment."""
    if not value.startswith('"'):
        return _COMMENT.sub("", value).rstrip()
    try:
        text, end = json.JSONDecoder().raw_decode(value)
    except ValueError:
        raise ValueError("A name in quotes must be a JSON string.") from None
    rest = _COMMENT.sub("", value[end:]).rstrip()
    return value[:end] + rest if rest else str(text)
