"""The terminal front of a sitting: it prints each move, and reads the person's."""

from collections.abc import Sequence
from contextlib import suppress

from maumau_env import DRAW, SUIT_NAMES, WISH_C, IllegalAction, View, action_name, parse_action

from .screen import Screen
from .sitting import Sitting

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


class Terminal:
    def __init__(self, sitting: Sitting, screen: Screen) -> None:
        self._sitting, self._screen = sitting, screen
        self._told, self._table_shown = len(sitting.scenes), False

    def play(self) -> None:
        """Until the match is over, or the person leaves."""
        with suppress(EOFError):
            while self._sitting.seen.phase != "over":
                if not self._sitting.advance():
                    self._ask(self._sitting.seen)
                self._tell()

    def _tell(self) -> None:
        for scene in self._sitting.scenes[self._told :]:
            if scene["action"]:
                self._screen.say(f"  {scene['story']}")
            if scene["result"]:
                self._screen.say("\n".join(["", *scene["result"]["story"], ""]), "bold cyan")
        self._told = len(self._sitting.scenes)

    def _ask(self, seen: View) -> None:
        """Until the person has made a legal move."""
        screen, legal = self._screen, seen.legal_actions
        if seen.phase in ("turn", "wish") or not self._table_shown:
            self._show_table()
        while True:
            screen.say(f"{_QUESTIONS[seen.phase]}: {_choices(legal)}", "bold", symbols=False)
            typed = screen.ask().lower()
            if typed in ("quit", "exit", "q"):
                raise EOFError
            if typed in ("help", "?"):
                screen.say(HELP)
            elif typed == "hint":
                hint = _choices([self._sitting.hint()])
                screen.say(f"The champion would choose {hint}.", symbols=False)
            elif typed == "table":
                self._show_table()
            elif (typed or len(legal) == 1) and self._moves(typed, legal):
                return

    def _moves(self, typed: str, legal: Sequence[int]) -> bool:
        try:
            action = parse_action(typed, legal) if typed else legal[0]
        except ValueError:
            self._screen.say(f"{typed[:40]!r} is no move. Type help for help.", "red")
            return False
        try:
            self._sitting.play(action)
        except IllegalAction as error:
            self._screen.say(f"{error.reason}.", "red")
            return False
        return True

    def _show_table(self) -> None:
        scene, self._table_shown = self._sitting.scenes[-1], True
        names = [player["name"] for player in scene["players"]]
        self._screen.show_table(self._sitting.seen, names, scene["round"])


def _choices(actions: Sequence[int]) -> str:
    *others, last = (
        SUIT_NAMES[action - WISH_C] if WISH_C <= action < DRAW else action_name(action)
        for action in actions
    )
    return f"{', '.join(others)} or {last}" if others else last
