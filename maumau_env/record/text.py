"""The text of docs/records.md: files, their records, and moves. Reading is forgiving."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from ..cards import NUM_ACTIONS, action_name, parse_action

MAX_LINE = 2**24  # Characters. Files are read a line at a time, so this is their only limit.
HEADING = re.compile(r"maumau\s+record\s+([^\s#]+)\s*(?:#.*)?", re.IGNORECASE)

_NAMES = tuple(map(action_name, range(NUM_ACTIONS)))
_ACTIONS = {name: action for action, name in enumerate(_NAMES)}
_MOVES_PER_LINE = 16
# Two calls never follow each other, so "mau mau" can only be one.
_MOVE = re.compile(r"(?:WISH[\s-]+|MAU[\s-]+(?=MAU\b))?[^\s,]+(?:\s+OF\s+[^\s,]+)?")


class RoundEnd(NamedTuple):
    moves: int  # How many had been made by then.
    scores: tuple[int, ...]


def write_moves(moves: tuple[int, ...], round_ends: Iterable[RoundEnd]) -> str:
    lines, start = ["moves:"], 0
    for number, (stop, scores) in enumerate(round_ends, 1):
        lines += _move_lines(moves[start:stop])
        lines.append(f"# Scores after round {number}: {', '.join(map(str, scores))}")
        start = stop
    return "\n".join([*lines, *_move_lines(moves[start:]), ""])


def _move_lines(moves: tuple[int, ...]) -> list[str]:
    starts = range(0, len(moves), _MOVES_PER_LINE)
    return [spell_moves(moves[start : start + _MOVES_PER_LINE]) for start in starts]


def spell_moves(actions: Iterable[int]) -> str:
    return " ".join([_NAMES[action] for action in actions])


def parse_moves(line: str) -> list[int]:
    words = _MOVE.findall(line.partition("#")[0].upper())
    return [_ACTIONS[word] if word in _ACTIONS else parse_action(word) for word in words]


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

    def moves(self) -> Iterator[int]:
        return chain.from_iterable(map(parse_moves, self))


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
                        record += bool(HEADING.fullmatch(text))
                        yield _Line(record, number, text)
            except UnicodeError:
                raise UnreadableLine(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
