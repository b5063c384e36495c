"""A match as its start and its moves, and files of one or many."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from ..checks import Reward, as_int, as_reward
from ..files import write_atomically
from ..game import Game
from ..illegal import IllegalAction
from ..names import as_names
from ..rules import Rules
from . import text
from .arrays import replay_to_arrays

SUFFIX = ".maumau"
MAX_BYTES = 128 * 2**20


class _WrongMove(IllegalAction):
    index = 0  # Into the moves, so that a file's reader can name the line.


@dataclass(frozen=True, init=False)
class Record:
    """A match, finished or not. Every record replays: an illegal move is refused when it is made.

    `dealer` and `deck` are those of `Game`. `players` names the seats, for people.
    """

    rules: Rules
    seed: int
    moves: tuple[int, ...] = field(repr=False)
    dealer: int | None
    deck: tuple[int, ...] | None
    players: tuple[str, ...] | None
    _round_ends: tuple[text.RoundEnd, ...] = field(repr=False, compare=False, init=False)

    def __init__(
        self,
        rules: Rules | None,
        seed: int,
        moves: Iterable[int] = (),
        dealer: int | None = None,
        deck: Iterable[int] | None = None,
        players: Iterable[str] | None = None,
    ) -> None:
        game = Game(rules, as_int("seed", seed), dealer, deck)
        actions = list(islice(moves, text.MAX_MOVES + 1))
        if len(actions) > text.MAX_MOVES:
            raise ValueError(text.TOO_MANY_MOVES)
        round_ends = tuple(_play(game, actions))
        vars(self).update(
            rules=game.rules,
            seed=game.seed,
            moves=tuple(game.history),
            dealer=game.given_dealer,
            deck=game.given_deck,
            players=None if players is None else as_names(players, game.rules.num_players),
            _round_ends=round_ends,
        )

    @classmethod
    def from_game(cls, game: Game, players: Iterable[str] | None = None) -> Self:
        """The match so far. The game's history must lead from its deal to its position."""
        if not isinstance(game, Game):
            raise TypeError(f"game must be a Game, not {game!r}.")
        try:
            start = game.given_dealer, game.given_deck
            record = cls(game.rules, game.seed, game.history, *start, players)
            if _position(record.game()) == _position(game):
                return record
        except IllegalAction:
            pass
        raise ValueError(
            "This game cannot be saved: its history does not lead to its position. "
            "A game from Batch.game or Game.from_observation lacks its earlier moves."
        )

    @staticmethod
    def load(path: str | os.PathLike[str], match: int | None = None) -> "Record":
        """The only match in that file, or the one that `load_records` gives at index `match`."""
        if match is None:
            first, *others = islice(_entries(Path(path)), 2)
            if others:
                raise ValueError(f"{path} holds several matches; load_records reads them all.")
            return _checked(*first)
        wanted = as_int("match", match)
        for index, found in enumerate(_entries(Path(path))):
            if index == wanted:
                return _checked(*found)
        raise IndexError(f"The matches in {path} go from 0 to {index:,}, not to {wanted:,}.")

    def save(self, path: str | os.PathLike[str]) -> Path:
        return save_records([self], path)

    def game(self, moves: int | None = None) -> Game:
        """A new game after all the moves, or after the first `moves` of them."""
        if moves is not None and not 0 <= as_int("moves", moves) <= len(self.moves):
            raise IndexError(f"moves must be from 0 to {len(self.moves):,}, not {moves:,}.")
        game = Game(self.rules, self.seed, self.dealer, self.deck)
        for action in self.moves[:moves]:
            game.step(action)
        return game

    def to_arrays(self, reward: Reward = "win") -> dict[str, NDArray[Any]]:
        """One row per move, as `records_to_arrays` gives them."""
        return records_to_arrays([self], reward)

    def __str__(self) -> str:
        """The text that `save` writes."""
        start = self.rules, self.seed, self.dealer, self.deck, self.players
        return text.write_start(*start) + text.write_moves(self.moves, self._round_ends)


def records_to_arrays(records: Iterable[Record], reward: Reward = "win") -> dict[str, NDArray[Any]]:
    """One row per move, match after match, in the order of play.

    `observation` and `mask` are what `seat` saw before it took `action`. `match` is an index into
    `records`, and `done` flags a move that ended its match. `reward` has a column for each seat.
    """
    games, moves = zip(*((record.game(0), record.moves) for record in _some(records)), strict=True)
    return replay_to_arrays(games, moves, as_reward(reward))


def save_records(records: Iterable[Record], path: str | os.PathLike[str]) -> Path:
    """Write matches into one file, one after another."""
    parts, size = [], 0
    for record in _some(records):
        parts.append(str(record).encode())
        size += len(parts[-1]) + 1
        _check_size(size, path)
    return write_atomically(path, b"\n".join(parts))


def load_records(path: str | os.PathLike[str]) -> list[Record]:
    """Every match in a file, or in the `.maumau` files of a folder and its subfolders."""
    return [_checked(file, entry) for file, entry in _entries(Path(path))]


def _some(records: Iterable[Record]) -> Iterator[Record]:
    record = None
    for record in records:
        if not isinstance(record, Record):
            raise TypeError(f"Each of records must be a Record, not {record!r}.")
        yield record
    if record is None:
        raise ValueError("There is no record among the records given.")


def _entries(path: Path) -> Iterator[tuple[Path, text.Entry]]:
    files = [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.suffix.lower() == SUFFIX)
        files = sorted(file for file in found if file.is_file() and file.name[0] != ".")
        if not files:
            raise ValueError(f"The folder {path} holds no {SUFFIX} file.")
    _check_size(sum(file.stat().st_size for file in files), path)
    for file in files:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)  # A pipe tells no size beforehand.
        _check_size(len(content), file)
        try:
            yield from ((file, entry) for entry in text.read(content))
        except text.BadLine as error:
            raise ValueError(f"{file}, {error}") from None


def _checked(file: Path, entry: text.Entry) -> Record:
    try:
        return Record(moves=entry.moves, **entry.start)
    except _WrongMove as error:
        raise IllegalAction(f"{file}, line {entry.move_lines[error.index]}: {error}") from None


def _check_size(size: int, path: str | os.PathLike[str]) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES // 2**20} MiB for records.")


def _play(game: Game, actions: list[int]) -> Iterator[text.RoundEnd]:
    rounds = 0
    for index, action in enumerate(actions):
        try:
            game.step(action)
        except IllegalAction as error:
            wrong = _WrongMove(f"Move {index + 1}: {error}")
            wrong.index = index
            raise wrong from None
        if game.rounds_played > rounds:
            rounds += 1
            yield text.RoundEnd(index + 1, tuple(game.scores))


def _position(game: Game) -> tuple[object, ...]:
    seen = game.state(0).tobytes()
    return seen, game.discard, game.rounds_played
