"""A person at the keyboard, who chooses moves from a `View` as a bot does."""

import re
from collections.abc import Callable, Sequence

from maumau_env import CATCH, DRAW, MAU, MAU_MAU, PASS, WISH_C, View, action_name, parse_action

from ..scenes.narration import SUITS
from .screen import SYMBOLS, Screen

HELP = """\
Follow the suit or the rank of the pile, and be the first with no cards.
A 7 makes the next player draw two, an 8 skips, a 9 reverses, a Jack wishes.
  7c, 10d, qh, js  play that card of clubs, diamonds, hearts or spades
  draw, pass       or d, p; Enter alone takes a move that is the only one
  mau, mau mau     or m, mm: call your last card; "mau mau" is for a Jack
  catch            or c: point out a missed call
  hint             ask the champion
  table            show the table again
  quit             save the match and leave"""

_QUESTIONS = {
    "turn": "Your move",
    "drawn": "Play it or keep it",
    "call": "One card left",
    "catch": "A call was missed",
    "wish": "Wish a suit",
}
_SHORT = {"d": DRAW, "p": PASS, "m": MAU, "mm": MAU_MAU, "maumau": MAU_MAU, "c": CATCH}
_WISHES = {
    spelling: WISH_C + index
    for index, suit in enumerate(SUITS)
    for spelling in (suit, suit[:-1], suit[0])
}
_LETTERS = str.maketrans({symbol: letter for letter, symbol in SYMBOLS.items()})


class Quit(Exception):
    """The person has left the table."""


class Person:
    def __init__(self, screen: Screen, names: Sequence[str]) -> None:
        self._screen, self._names = screen, names
        self._last_seen: View | None = None

    def choose(self, seen: View, round_number: int, hint: Callable[[], int]) -> int:
        """The move typed, which may be illegal. The same position is not shown twice unasked."""
        screen, legal = self._screen, seen.legal_actions
        if legal == (PASS,):
            return PASS
        if self._last_seen is None or (seen != self._last_seen and seen.phase in ("turn", "wish")):
            screen.show_table(seen, self._names, round_number)
        self._last_seen = seen
        while True:
            screen.say(f"{_QUESTIONS[seen.phase]}: {_choices(legal)}", "bold", symbols=False)
            try:
                typed = screen.ask().lower()
            except EOFError:
                raise Quit from None
            if typed in ("quit", "exit", "q"):
                raise Quit
            if typed in ("help", "?"):
                screen.say(HELP)
            elif typed == "hint":
                screen.say(f"The champion would choose {_choices([hint()])}.", symbols=False)
            elif typed == "table":
                screen.show_table(seen, self._names, round_number)
            elif (action := parse_move(typed, seen)) is not None:
                return action
            elif typed:
                screen.say(f"{typed[:40]!r} is no move. Type help for help.", "red")


def parse_move(typed: str, seen: View) -> int | None:
    """An action's name or a short form of it, or `None` for anything else."""
    words = typed.translate(_LETTERS).lower()
    if not words:
        return seen.legal_actions[0] if len(seen.legal_actions) == 1 else None
    joined = re.sub(r"^(play|wish)|[\s_!-]", "", words)
    if joined in _WISHES and (seen.phase == "wish" or words.startswith("wish")):
        return _WISHES[joined]
    if joined in _SHORT:
        return _SHORT[joined]
    try:
        return parse_action(joined)
    except ValueError:
        return None


def _choices(actions: Sequence[int]) -> str:
    *others, last = (
        SUITS[action - WISH_C] if WISH_C <= action < DRAW else action_name(action)
        for action in actions
    )
    return f"{', '.join(others)} or {last}" if others else last
