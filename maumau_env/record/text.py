"""The text of docs/records.md: a heading, settings, and moves. Reading is forgiving."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from .._util.checks import as_seed
from .._util.text import default_name
from ..cards import NUM_ACTIONS, NUM_CARDS, action_name, parse_action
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

VERSIONS = "1", "2", "3"  # The second added forfeits and presets, and the third the endgame.
MAX_LINE = 2**24  # Characters. Files are read a line at a time, so this is their only limit.

_RULES = ("preset", *RULE_FIELDS)
_PLAYERS = tuple(map(default_name, range(MAX_PLAYERS)))
_FORFEITS = tuple(f"forfeit_{seat}" for seat in range(MAX_PLAYERS))
_KEYS = ("seed", "dealer", "deck", *_RULES, *_PLAYERS, *_FORFEITS, "moves")
_NAMES = tuple(map(action_name, range(NUM_ACTIONS)))
_ACTIONS = {name: action for action, name in enumerate(_NAMES)}
_MOVES_PER_LINE = 16

_HEADING = re.compile(r"maumau\s+record\s+([^\s#]+)\s*(?:#.*)?", re.IGNORECASE)
_PLAIN = re.compile(r"\w([\w ./:@-]*\w)?")
_COMMENT = re.compile(r"(^|\s)#.*")
# Two calls never follow each other, so "mau mau" can only be one.
_MOVE = re.compile(r"(?:WISH[\s-]+|MAU[\s-]+(?=MAU\b))?[^\s,]+(?:\s+OF\s+[^\s,]+)?")


# Writing


def write_record(record: Any) -> str:
    """`record` is a `Record`, whose module imports this one."""
    rules, moves = record.rules, record.moves
    preset = min(PRESETS, key=lambda name: len(rules.changes(name)))
    changes = {"num_players": rules.num_players} | rules.changes(preset)
    settings = {
        "preset": preset,
        **{name: format_rule(value) for name, value in changes.items()},
        "seed": record.seed,
        "dealer": record.dealer,
        "deck": record.deck and _spell(record.deck),
        **{_PLAYERS[seat]: _quote(name) for seat, name in enumerate(record.players or ())},
        **{_FORFEITS[seat]: _quote(reason) for seat, reason in record.forfeits},
    }
    given = [f"{key}: {value}" for key, value in settings.items() if value is not None]
    lines, start = [f"maumau record {VERSIONS[-1]}", *given, "moves:"], 0
    for number, (stop, scores) in enumerate(record._round_ends, 1):
        lines += _move_lines(moves[start:stop])
        lines.append(f"# Scores after round {number}: {', '.join(map(str, scores))}")
        start = stop
    return "\n".join([*lines, *_move_lines(moves[start:]), ""])


def _move_lines(moves: Sequence[int]) -> list[str]:
    starts = range(0, len(moves), _MOVES_PER_LINE)
    return [_spell(moves[start : start + _MOVES_PER_LINE]) for start in starts]


def _spell(actions: Iterable[int]) -> str:
    return " ".join([_NAMES[action] for action in actions])


def _quote(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


# Reading a file


class UnreadableLine(ValueError):
    """It already names its file."""


class _Line(NamedTuple):
    record: int  # How many headings there have been.
    number: int
    text: str


class Entry(Iterator[str]):
    """One record's lines, to be read before the next entry's. A mistake is blamed on `line`."""

    def __init__(self, file: Path, lines: Iterator[_Line]) -> None:
        self.file, self.line = file, 1
        self._lines = lines
        self._last = _Line(0, 1, "")

    def __next__(self) -> str:
        self._last = next(self._lines)
        self.line = self._last.number
        return self._last.text

    def put_back(self, rest: str) -> None:
        """This rest of the last line is read again."""
        self._lines = chain([self._last._replace(text=rest)], self._lines)


def entries(file: Path) -> Iterator[Entry]:
    entry = None
    for _, lines in groupby(_lines(file), key=lambda line: line.record):
        yield (entry := Entry(file, lines))
    if entry is None:
        raise ValueError(f"{file}, line 1: The file holds no record.")


def _lines(file: Path) -> Iterator[_Line]:
    """All but the blank ones and the comments."""
    with file.open("rb") as raw:
        wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(raw, "utf-16" if wide else "utf-8") as stream:
            record = 0
            try:
                for number, whole in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
                    if len(whole) > MAX_LINE:
                        limit = f"A line has at most {MAX_LINE:,} characters."
                        raise UnreadableLine(f"{file}, line {number}: {limit}")
                    text = whole.lstrip("\ufeff").strip()  # Joined files keep their marks.
                    if text and text[0] != "#":
                        record += bool(_HEADING.fullmatch(text))
                        yield _Line(record, number, text)
            except UnicodeError:
                raise UnreadableLine(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


# Reading a record


def read_record(entry: Entry) -> dict[str, Any]:
    """The arguments of `Record`. The moves are read as it plays them, so `entry.line` follows."""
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
    forfeits = {_FORFEITS.index(key): _unquote(why) for key, why in settings.among(*_FORFEITS)}
    return start | {"forfeits": forfeits, "moves": chain.from_iterable(map(_parse_moves, entry))}


class _Settings:
    """The `key: value` lines of an entry. It blames the line whose value was given out last."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.lines: dict[str, int] = {}
        self._values: dict[str, str] = {}
        heading = _HEADING.fullmatch(next(entry))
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


def _parse_moves(line: str) -> list[int]:
    words = _MOVE.findall(line.partition("#")[0].upper())
    return [_ACTIONS[word] if word in _ACTIONS else parse_action(word) for word in words]


def _cards(value: str) -> list[int]:
    cards = _parse_moves(value)
    if others := [card for card in cards if card >= NUM_CARDS]:
        raise ValueError(f"deck must list cards, and {_spell(others[:1])} is none.")
    return cards


def _number(key: str, value: str) -> int:
    if not re.fullmatch(r"\d{1,40}", value):
        raise ValueError(f"{key} must be a whole number in plain digits, not {value[:40]!r}.")
    return int(value)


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
