"""The text format of docs/records.md. Writing is exact, and reading is forgiving."""

import codecs
import io
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..cards import NUM_ACTIONS, action_name, parse_action
from ..checks import as_seed
from ..game import Game
from ..names import default_name
from ..rule_text import parse_rule
from ..rules import MAX_PLAYERS, Rules, as_rules

VERSION = 1
MAX_MOVES = 1_000_000
TOO_MANY_MOVES = f"A record holds at most {MAX_MOVES:,} moves."

_NAMES = tuple(map(action_name, range(NUM_ACTIONS)))
_ACTIONS = {name: action for action, name in enumerate(_NAMES)}
_STANDARD = asdict(Rules())
_SEATS = tuple(map(default_name, range(MAX_PLAYERS)))
_KEYS = ("seed", "dealer", "deck", *_STANDARD, *_SEATS, "moves")
_MOVES_PER_LINE = 16

_HEADING = re.compile(r"maumau\s+record\s+(\S+)", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"\w([\w ./:@-]*\w)?")
# Two calls never follow each other, so "mau mau" can only be one.
_MOVE = re.compile(r"(?:WISH[\s-]+|MAU[\s-]+(?=MAU\b))?[^\s,]+(?:\s+OF\s+[^\s,]+)?")


class RoundEnd(NamedTuple):
    moves: int  # How many had been made by then.
    scores: tuple[int, ...]


def write_start(
    rules: Rules,
    seed: int,
    dealer: int | None,
    deck: Sequence[int] | None,
    players: Sequence[str] | None,
) -> str:
    lines = [f"maumau record {VERSION}"]
    for name, value in asdict(rules).items():
        if name == "num_players" or value != _STANDARD[name]:
            lines.append(f"{name}: {value}".lower())
    given = {"seed": seed, "dealer": dealer, "deck": deck and _spell(deck)}
    given |= zip(_SEATS, map(_quoted, players or ()), strict=False)
    lines += [f"{key}: {value}" for key, value in given.items() if value is not None]
    return "\n".join([*lines, ""])


def write_moves(moves: tuple[int, ...], round_ends: Iterable[RoundEnd]) -> str:
    lines, start = ["moves:"], 0
    for number, (stop, scores) in enumerate(round_ends, 1):
        lines += _move_lines(moves[start:stop])
        lines.append(f"# Scores after round {number}: {', '.join(map(str, scores))}")
        start = stop
    return "\n".join([*lines, *_move_lines(moves[start:]), ""])


def _quoted(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _move_lines(moves: tuple[int, ...]) -> list[str]:
    starts = range(0, len(moves), _MOVES_PER_LINE)
    return [_spell(moves[start : start + _MOVES_PER_LINE]) for start in starts]


def _spell(actions: Iterable[int]) -> str:
    return " ".join([_NAMES[action] for action in actions])


class BadLine(ValueError):
    def __init__(self, line: int, reason: object) -> None:
        super().__init__(f"line {line}: {textwrap.shorten(str(reason), 400)}")


@dataclass
class Entry:
    """A match as it was read. Its start has been checked, and its moves have not."""

    start: dict[str, Any]  # The other arguments of `Record`.
    moves: list[int] = field(default_factory=list)
    move_lines: list[int] = field(default_factory=list)


class _Setting(NamedTuple):
    line: int
    text: str


def read(content: bytes) -> Iterator[Entry]:
    """The matches of a file, in order."""
    settings: dict[str, _Setting] | None = None  # Of the match being read, up to its moves.
    entry: Entry | None = None
    number = 1
    for number, whole in enumerate(io.StringIO(_decode(content), newline=None), 1):
        line = whole.partition("#")[0].lstrip("\ufeff").strip()  # Joined files keep their BOMs.
        if not line:
            continue
        if heading := _HEADING.fullmatch(line):
            if settings is not None:
                yield _complete(entry, number)
            if heading[1] != str(VERSION):
                raise BadLine(
                    number, f"This record has version {heading[1]}; only {VERSION} is known."
                )
            settings, entry = {}, None
        elif settings is None:
            raise BadLine(number, f"A record begins with 'maumau record {VERSION}'.")
        elif entry is not None:
            _add_moves(entry, line, number)
        elif (key := _key(line, settings, number)) == "moves":
            entry = Entry(_start(settings, number))
            _add_moves(entry, line.partition(":")[2], number)
        else:  # A quoted name may hold a '#'.
            settings[key] = _Setting(number, (whole if key in _SEATS else line).partition(":")[2])
    if settings is None:
        raise BadLine(number, "The file holds no record.")
    yield _complete(entry, number)


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode()
    except UnicodeDecodeError:  # Only names and comments can be other than ASCII.
        return content.decode("cp1252", "replace")


def _complete(entry: Entry | None, number: int) -> Entry:
    if entry is None:
        raise BadLine(number, "The record ends before its 'moves:' line.")
    return entry


def _key(line: str, settings: dict[str, _Setting], number: int) -> str:
    name, colon, _ = line.partition(":")
    key = "_".join(name.lower().replace("-", " ").split())
    if not colon or key not in _KEYS:
        raise BadLine(number, f"{line[:40]!r} is not 'key: value' with one of {', '.join(_KEYS)}.")
    if key in settings:
        raise BadLine(number, f"{key} was already given in line {settings[key].line}.")
    return key


def _start(settings: dict[str, _Setting], moves_line: int) -> dict[str, Any]:
    """The checked arguments of `Record`, from the lines before the moves."""
    if "seed" not in settings:
        raise BadLine(moves_line, "A line such as 'seed: 7' must come before the moves.")
    start: dict[str, Any] = {}
    rules, names = Rules(), {}
    # The rules go first, since they say which seats there are.
    for key in sorted(settings, key=lambda key: key not in _STANDARD):
        value = settings[key].text.strip()
        try:
            if key in _STANDARD:
                rules = as_rules(rules, **dict([parse_rule(key, value)]))
            elif key in _SEATS[rules.num_players :]:
                raise ValueError(f"A match of {rules.num_players} players has no {key}.")
            elif key in _SEATS:
                names[key] = _name(value)
            elif key == "seed":
                start[key] = as_seed(_number(key, value))
            else:
                start[key] = _actions(value) if key == "deck" else _number(key, value)
                Game(rules, 0, **{key: start[key]})
        except ValueError as error:
            raise BadLine(settings[key].line, error) from None
    players = [names.get(seat, seat) for seat in _SEATS[: rules.num_players]] if names else None
    return {"rules": rules, "players": players, **start}


def _number(key: str, value: str) -> int:
    if not re.fullmatch(r"\d{1,40}", value):
        raise ValueError(f"{key} must be a whole number in plain digits, not {value[:40]!r}.")
    return int(value)


def _name(value: str) -> str:
    if not value.startswith('"'):
        return value.partition("#")[0].strip()
    try:
        return str(json.JSONDecoder().raw_decode(value)[0])
    except ValueError:
        raise ValueError("A name in quotes must be a JSON string.") from None


def _add_moves(entry: Entry, line: str, number: int) -> None:
    try:
        moves = _actions(line)
    except ValueError as error:
        raise BadLine(number, error) from None
    if len(entry.moves) + len(moves) > MAX_MOVES:
        raise BadLine(number, TOO_MANY_MOVES)
    entry.moves += moves
    entry.move_lines += [number] * len(moves)


def _actions(line: str) -> list[int]:
    words = (found[0] for found in islice(_MOVE.finditer(line.upper()), MAX_MOVES + 1))
    return [_ACTIONS[word] if word in _ACTIONS else parse_action(word) for word in words]
