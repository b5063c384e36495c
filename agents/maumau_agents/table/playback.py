"""A saved match with a position in it, to be moved forth and back."""

from collections.abc import Iterator
from typing import Any

from maumau_env import Record, Renderer

from ..scenes.narration import Narrator


class Playback:
    """Shows every hand, or only that of `seat`."""

    def __init__(self, record: Record, seat: int | None) -> None:
        seats = range(record.rules.num_players)
        if seat is not None and seat not in seats:
            raise ValueError(f"The seats of this match go from 0 to {seats[-1]}, not to {seat}.")
        self._record, self._game = record, record.game(0)
        self._narrator = Narrator(record.players or [f"player_{index}" for index in seats], seat)
        self.position = 0  # How many moves have been made.
        self.story: list[str] = []  # What the last of them did.

    def seek(self, position: int) -> None:
        if position not in (self.position, self.position + 1):
            self.position, self.story = max(position - 1, 0), []
            self._game = self._record.game(self.position)
        if position > self.position:
            self.story = self._narrator.step(self._game, self._record.moves[self.position])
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
