"""Saved matches, and files of one or many. `text` is their format, and `arrays` replays them."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from .._util.checks import Reward, as_index, as_int, as_reward
from .._util.files import write_atomically
from .._util.text import as_names
from ..errors import IllegalAction, forfeit_winner
from ..game import Game
from ..rules import Rules, RulesLike
from .arrays import replay_to_arrays
from .text import Entry, UnreadableLine, entries, read_record, write_record

SUFFIX = ".maumau"

_Forfeits = Mapping[int, str] | Iterable[tuple[int, str]]


class RoundEnd(NamedTuple):
    moves: int  # How many had been made by then.
    scores: tuple[int, ...]


@dataclass(frozen=True, init=False)
class Record:
    """A match, finished or not. Every record replays: an illegal move is refused when it is made.

    Args:
        rules: As for `Game`, as are `seed`, `dealer` and `deck`.
        moves: Every action in order, whoever took it.
        players: The names of the seats, for people.
        forfeits: Each seat that forfeited after the last move, with the reason.

    Examples:
        >>> path = Record("german", seed=7, moves=[DRAW]).save("match.maumau")
        >>> Record.load(path).game().history == [DRAW]
        True
    """

    rules: Rules
    seed: int
    moves: tuple[int, ...] = field(repr=False)
    dealer: int | None
    deck: tuple[int, ...] | None
    players: tuple[str, ...] | None
    _round_ends: tuple[RoundEnd, ...] = field(repr=False, compare=False, init=False)
    forfeits: tuple[tuple[int, str], ...] = ()

    def __init__(
        self,
        rules: RulesLike,
        seed: int,
        moves: Iterable[int] = (),
        dealer: int | None = None,
        deck: Iterable[int] | None = None,
        players: Iterable[str] | None = None,
        forfeits: _Forfeits = (),
    ) -> None:
        game = Game(rules, as_int("seed", seed), dealer, deck)
        round_ends = tuple(_play(game, moves))
        vars(self).update(
            rules=game.rules,
            seed=game.seed,
            moves=tuple(game.history),
            dealer=game.given_dealer,
            deck=game.given_deck,
            players=None if players is None else as_names(players, game.rules.num_players),
            forfeits=_as_forfeits(forfeits, game.rules.num_players),
            _round_ends=round_ends,
        )

    @classmethod
    def from_game(cls, game: Game, players: Iterable[str] | None = None) -> Self:
        """The match so far. The game's history must lead from its deal to its position."""
        if not isinstance(game, Game):
            raise TypeError(f"game must be a Game, not {game!r}.")
        try:
            dealer, deck = game.given_dealer, game.given_deck
            record = cls(game.rules, game.seed, game.history, dealer, deck, players)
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
        found = _entries(Path(path))
        if match is None:
            record = _read(next(found))
            if next(found, None):
                raise ValueError(f"{path} holds several matches; load_records reads them all.")
            return record
        wanted = as_int("match", match)
        for index, entry in enumerate(found):
            if index == wanted:
                return _read(entry)
        raise IndexError(f"The matches in {path} go from 0 to {index:,}, not to {wanted:,}.")

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's points after the last move."""
        return self._round_ends[-1].scores if self._round_ends else (0,) * self.rules.num_players

    @property
    def winner(self) -> int | None:
        """`None` while the match is open.

        After a forfeit the best other score wins; among equals, the first on the offender's left.
        """
        scores, offenders = self.scores, dict(self.forfeits)
        if not offenders and max(scores) < self.rules.target_score:
            return None
        return forfeit_winner(scores, offenders)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the match as text, and return the path."""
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
        return write_record(self)


def records_to_arrays(records: Iterable[Record], reward: Reward = "win") -> dict[str, NDArray[Any]]:
    """One row per move, match after match, in the order of play.

    `observation` and `mask` are what `seat` saw before it took `action`. `match` is an index into
    `records`, and `done` flags a move that ended its match. `reward` has a column for each seat.

    Examples:
        >>> records_to_arrays([Record(None, 7, [DRAW, PASS])])["observation"].shape
        (2, 256)
    """
    matches = list(_some(records))
    deals = (match.game(0) for match in matches)
    return replay_to_arrays(deals, [match.moves for match in matches], as_reward(reward))


def save_records(records: Iterable[Record], path: str | os.PathLike[str]) -> Path:
    """Write matches into one file, one after another.

    Examples:
        >>> save_records([Record(None, seed) for seed in (1, 2)], "two.maumau").name
        'two.maumau'
    """
    texts = (f"\n{record}" if index else str(record) for index, record in enumerate(_some(records)))
    return write_atomically(path, map(str.encode, texts))


def load_records(path: str | os.PathLike[str]) -> list[Record]:
    """Every match in a file, or in the `.maumau` files of a folder and its subfolders.

    Examples:
        >>> load_records(Record(None, 7).save("one.maumau")) == [Record(None, 7)]
        True
    """
    return list(iter_records(path))


def iter_records(path: str | os.PathLike[str]) -> Iterator[Record]:
    """The matches of `load_records`, with only one in memory at a time.

    Examples:
        >>> next(iter_records(Record(None, 7).save("one.maumau"))).seed
        7
    """
    return map(_read, _entries(Path(path)))


def _some(records: Iterable[Record]) -> Iterator[Record]:
    record = None
    for record in records:
        if not isinstance(record, Record):
            raise TypeError(f"Each of records must be a Record, not {record!r}.")
        yield record
    if record is None:
        raise ValueError("There is no record among the records given.")


def _entries(path: Path) -> Iterator[Entry]:
    files = [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.suffix.lower() == SUFFIX)
        files = sorted(file for file in found if file.is_file() and file.name[0] != ".")
        if not files:
            raise ValueError(f"The folder {path} holds no {SUFFIX} file.")
    for file in files:
        yield from entries(file)


def _read(entry: Entry) -> Record:
    try:
        return Record(**read_record(entry))
    except UnreadableLine:
        raise
    except ValueError as error:
        kind = IllegalAction if isinstance(error, IllegalAction) else ValueError
        reason = textwrap.shorten(str(error), 600)
        raise kind(f"{entry.file}, line {entry.line}: {reason}") from None


def _play(game: Game, moves: Iterable[int]) -> Iterator[RoundEnd]:
    rounds = 0
    for number, action in enumerate(moves, 1):
        try:
            game.step(action)
        except IllegalAction as error:
            raise IllegalAction(f"Move {number}: {error}") from None
        if game.rounds_played > rounds:
            rounds += 1
            yield RoundEnd(number, tuple(game.scores))


def _as_forfeits(forfeits: _Forfeits, seats: int) -> tuple[tuple[int, str], ...]:
    reasons = {
        as_index("A seat of forfeits", seat, seats): why for seat, why in dict(forfeits).items()
    }
    for reason in reasons.values():
        if not isinstance(reason, str):
            raise TypeError(f"The reason for a forfeit must be a string, not {reason!r}.")
    return tuple(sorted(reasons.items()))


def _position(game: Game) -> tuple[object, ...]:
    return game.state(0).tobytes(), game.discard, game.rounds_played
