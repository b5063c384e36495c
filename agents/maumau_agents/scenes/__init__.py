"""The scene after each move, as plain data, and the scripts of web/felt that draw it."""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from maumau_env import DRAW, NUM_CARDS, PASS, WISH_C, Record, action_name

from . import narration
from .narration import Narrator, first_seats_view, players_of

Scene = dict[str, Any]

_PILE_SHOWN = 4
_FELT = files("maumau_agents") / "web" / "felt"


class Storyboard:
    """Follows a match from its deal, and shows what `seat` sees, or every hand from its side."""

    def __init__(self, start: Record, seat: int, open_hands: bool = False) -> None:
        self.game = start.game(0)
        self._narrator = Narrator(players_of(start), None if open_hands else seat)
        self._seat, self._open_hands = seat, open_hands
        self._wish: str | None = None
        self._public = first_seats_view(self.game)
        self.scenes = [self._deal()]
        for action in start.moves:
            self.step(action)

    def step(self, action: int) -> None:
        """Take the action. If it ends a round, the hands are laid open before the next deal."""
        game, before = self.game, self._public
        discards = len(game.discard)
        story, *round_end = self._narrator.step(game, action)
        self._public = first_seats_view(game)
        missed = None if round_end else narration.missed_seat(before, self._public)
        if action == PASS and before.skip_pending:
            missed = before.mover
        deed = {"by": before.mover, "action": action_name(action), "story": story, "missed": missed}
        if action < NUM_CARDS or round_end:
            self._wish = None
        elif WISH_C <= action < DRAW:
            self._wish = action_name(action)[-1]
        deed["reshuffled"] = not round_end and len(game.discard) < discards
        self.scenes.append((self._laid_open(round_end) if round_end else self._position()) | deed)
        if round_end and not game.is_over:
            self.scenes.append(self._deal())

    def _deal(self) -> Scene:
        dealer = self._narrator.names[self.game.dealer]
        story = f"{dealer} dealt, and turned up {action_name(self.game.discard[-1])}"
        return self._position() | {"by": None, "action": None, "story": story, "missed": None}

    def _position(self) -> Scene:
        game, public = self.game, self._public
        players = [
            {
                "name": self._narrator.names[seat],
                "score": public.scores[seat],
                "call": narration.call_words(public.calls[seat]),
                "size": len(hand),
                "hand": _names(hand) if self._open_hands or seat == self._seat else None,
            }
            for seat, hand in enumerate(game.hands)
        ]
        return {
            "move": len(game.history),
            "round": game.rounds_played + 1,
            "seat": self._seat,
            "players": players,
            "dealer": public.dealer,
            "mover": public.mover,
            "direction": public.direction,
            "stock": public.stock_size,
            "endgame": {"begun": public.endgame, "words": narration.endgame_words(public)},
            "pile": _names(game.discard[-_PILE_SHOWN:]),
            "wish": self._wish,
            "debt": public.debt,
            "result": None,
        }

    def _laid_open(self, lines: list[str]) -> Scene:
        """The engine has dealt again by now, so this builds on the scene before."""
        game, before, result = self.game, self.scenes[-1], self.game.last_round
        assert result is not None
        players = [
            player | {"score": score, "call": "", "size": len(hand), "hand": _names(hand)}
            for player, score, hand in zip(
                before["players"], game.scores, result.hands, strict=True
            )
        ]
        top = action_name(result.last_card)
        return before | {
            "move": before["move"] + 1,
            "players": players,
            "mover": None,
            "pile": [*(card for card in before["pile"] if card != top), top][-_PILE_SHOWN:],
            "wish": None,
            "debt": 0,
            "result": {
                "winner": result.winner,
                "points": result.points,
                "held": narration.points_held(game.rules, result),
                "ends_match": game.is_over,
                "story": lines,
            },
        }


def scenes(record: Record, seat: int, open_hands: bool = False) -> list[Scene]:
    return Storyboard(record, seat, open_hands).scenes


def drawing_script() -> str:
    """The drawing as one module, for a page to inline."""
    cards, felt = ((_FELT / name).read_text("utf-8") for name in ("cards.js", "felt.js"))
    return cards + re.sub(r"(?m)^import .*$", "", felt)


def drawing_style() -> str:
    return (_FELT / "felt.css").read_text("utf-8")


def _names(cards: Iterable[int]) -> list[str]:
    return [action_name(card) for card in cards]
