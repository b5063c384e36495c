"""A saved match with a position in it, to be moved forth and back."""

from collections.abc import Iterator
from typing import Any

from maumau_env import Record, Renderer

from .._util.text import printable
from ..scenes.narration import Narrator, players_of


class Playback:
    """Shows every hand, or only that of `seat`."""

    def __init__(self, record: Record, seat: int | None) -> None:
        seats = range(record.rules.num_players)
        if seat is not None and seat not in seats:
            raise ValueError(f"The seats of this match go from 0 to {seats[-1]}, not to {seat}.")
        self._record, self._game = record, record.game(0)
        self._narrator = Narrator(players_of(record), seat)
        self.position = 0  # How many moves have been made.
        self._last_move: list[str] = []

    @property
    def story(self) -> list[str]:
        """What the last move did, and after the very last, who forfeited."""
        record, names = self._record, self._narrator.names
        if self.position < len(record.moves) or record.winner is None or not record.forfeits:
            return self._last_move
        forfeits = [f"{names[seat]} forfeited: {printable(why)}" for seat, why in record.forfeits]
        return [*self._last_move, *forfeits, f"{names[record.winner]} won the match by forfeit"]

    def seek(self, position: int) -> None:
        if position not in (self.position, self.position + 1):
            self.position, self._last_move = max(position - 1, 0), []
            self._game = self._record.game(self.position)
        if position > self.position:
            self._last_move = self._narrator.step(self._game, self._record.moves[self.position])
            self.position = position

    def render(self, renderer: Renderer, caption: str = "") -> Any:
        seat, names = self._narrator.seat, self._narrator.names
        return renderer.render(self._game, seat, players=names, caption=caption)

    def rounds(self) -> Iterator[range]:
        """Each round's positions, from its deal to just after its last move."""
        game, first, ended = self._record.game(0), 0, 0
        for position, action in enumerate(self._record.moves, 1):
            game.step(action)
            if game.rounds_played > ended:
                yield range(first, position + 1)
                first, ended = position, ended + 1
        if not game.is_over:
            yield range(first, len(self._record.moves) + 1)
