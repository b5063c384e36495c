"""The terminal front of a sitting: it prints each move, and reads the person's."""

from collections.abc import Sequence
from contextlib import suppress

from maumau_env import (
    DRAW,
    SUIT_NAMES,
    WISH_C,
    IllegalAction,
    Rules,
    View,
    action_name,
    parse_action,
)

from .screen import Screen
from .session import Sitting

_CARDS = "  7c, 10d, qh, js  play that card of clubs, diamonds, hearts or spades"
_DRAW = "  draw, pass       or d, p; Enter alone takes a move that is the only one"
_WISH = "  hearts, h        and so on: wish a suit"
_CALLS = """\
  mau, mau mau     or m, mm: call your last card
  catch            or c: point out a missed call"""
_COMMANDS = """\
  hint             see each move's chance to win the match
  table            show the table again
  quit             save the match and leave"""


class Terminal:
    def __init__(self, sitting: Sitting, screen: Screen) -> None:
        self._sitting, self._screen = sitting, screen
        self._told, self._table_shown = len(sitting.scenes), False

    def play(self) -> None:
        """Until the match is over, or the person leaves."""
        with suppress(EOFError):
            while not self._sitting.is_over:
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
        question = self._sitting.question().rstrip("!")
        if seen.phase in ("turn", "wish") or not self._table_shown:
            self._show_table()
        while True:
            screen.say(f"{question}: {_choices(legal)}", "bold", symbols=False)
            typed = screen.ask().lower()
            if typed in ("quit", "exit", "q"):
                raise EOFError
            if typed in ("help", "?"):
                screen.say(_help(seen.rules))
            elif typed == "hint":
                self._show_hint()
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

    def _show_hint(self) -> None:
        advice, guide = self._sitting.hint(), self._sitting.guide.name
        lines = [f"Your chance to win the match, if all play on as {guide} would:"]
        for action, chance in advice.chances.items():
            verdict = "" if action in advice.clearly_worse else "about as good"
            verdict = "best" if action == advice.best else verdict
            lines.append(f"  {_choices([action]):<9}{chance:>4.0%}  {verdict}".rstrip())
        self._screen.say("\n".join(lines), symbols=False)

    def _show_table(self) -> None:
        sitting, self._table_shown = self._sitting, True
        self._screen.show_table(sitting.seen, sitting.names, sitting.scenes[-1]["round"])


def _help(rules: Rules) -> str:
    wish = [_WISH] if rules.wild_rank in rules.ranks else []
    calls = [_CALLS] if rules.mau_calls and not rules.auto_calls else []
    return "\n".join([rules.describe(), _CARDS, _DRAW, *wish, *calls, _COMMANDS])


def _choices(actions: Sequence[int]) -> str:
    *others, last = (
        SUIT_NAMES[action - WISH_C] if WISH_C <= action < DRAW else action_name(action)
        for action in actions
    )
    return f"{', '.join(others)} or {last}" if others else last
