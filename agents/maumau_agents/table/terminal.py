"""The terminal: coloured cards, the table as one seat sees it, and a match played by typing."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from rich.columns import Columns
from rich.console import Console
from rich.panel import Panel
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from maumau_env import DRAW, SUIT_NAMES, WISH_C, Rules, View, action_name, parse_action, suit_of
from maumau_env._util.text import plural

from ..scenes.narration import call_words, endgame_words
from .session import Session

_SYMBOLS = {"C": "♣", "D": "♦", "H": "♥", "S": "♠"}

_BLACK, _RED = "bold grey0 on grey100", "bold red3 on grey100"
_STYLES = {"C": _BLACK, "D": _RED, "H": _RED, "S": _BLACK}
_CARD = re.compile(r"(?<!\S)([789JQKA]|10)([CDHS])(?![^\s,.])")
_AMPLE_WIDTH = 80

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


class Screen:
    """Shows all text as it is: no name or typed word is read as markup."""

    def __init__(self) -> None:
        if hasattr(sys.stdout, "reconfigure"):  # Its encoding may lack a name's letters.
            sys.stdout.reconfigure(errors="replace")
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._plain = self._console.options.ascii_only or not self._console.is_terminal

    def say(self, words: str = "", style: str = "", symbols: bool = True) -> None:
        """Print with each card in its colour, and with its suit's symbol if `symbols` is set."""
        text = Text(_CARD.sub(self._with_symbol, words) if symbols else words, style)
        for card in _CARD.finditer(words):
            text.stylize(_STYLES[card[2]], *card.span())
        self._console.print(text, soft_wrap=True)

    def ask(self) -> str:
        """A line as it was typed. The end of input is an `EOFError`."""
        try:
            return input("> ").strip("\ufeff \t\r")
        except UnicodeDecodeError:
            return "?"
        except EOFError:
            self.say()
            raise

    def show_table(self, view: View, names: Sequence[str], round_number: int) -> None:
        """The table from a `View`, which holds no hidden card. `names` start with the observer."""
        facts = Table.grid(padding=(0, 2))
        for seat, name in enumerate(names):
            facts.add_row(
                Text(name, "bold", overflow="fold"),
                Text(f"{view.scores[seat]} points", justify="right"),
                Text(plural(view.hand_sizes[seat], "card"), justify="right"),
                Text("dealer" if seat == view.dealer else "", "dim"),
                Text(call_words(view.calls[seat]), "bold yellow"),
            )
        notes = Text(f"Pile\nStock: {plural(view.stock_size, 'card')}")
        if endgame := endgame_words(view):
            notes.append(f"\n{endgame}", "bold yellow" if view.endgame else "dim")
        if len(names) > 2:
            notes.append(f"\nAfter you: {names[view.direction]}")
        if view.debt:
            notes.append(f"\nYou owe {plural(view.debt, 'card')}.", "bold red")
        elif view.skip_pending:
            notes.append("\nYou are about to be skipped.", "bold red")
        elif view.suit != suit_of(view.top_card):
            notes.append(f"\nThe wish is {SUIT_NAMES[view.suit]}.", "bold yellow")
        pile = Table.grid(padding=(0, 2))
        pile.add_row(self._card(view.top_card, "none"), notes)
        hand = [
            self._card(card, "bold green" if card in view.legal_actions else "dim")
            for card in view.hand
        ]
        target = view.rules.target_score
        heading = f"Round {round_number}, match to {target}" if target > 1 else "One round"
        width = min(self._console.width, _AMPLE_WIDTH)
        self._console.print()
        self._console.print(Rule(heading, align="left", style="dim"), facts, pile, width=width)
        self._console.print("Your hand", Columns(hand, padding=0), width=width)

    def _card(self, card: int, border: str) -> Panel:
        rank, suit = action_name(card)[:-1], action_name(card)[-1]
        face = Text(f"{rank:<3}\n {self._symbol(suit)} ", _STYLES[suit])
        return Panel(face, width=5, padding=0, border_style=border)

    def _symbol(self, suit: str) -> str:
        return suit if self._plain else _SYMBOLS[suit]

    def _with_symbol(self, card: re.Match[str]) -> str:
        return card[1] + self._symbol(card[2])


class Terminal:
    """Prints each move of a session, and reads the person's."""

    def __init__(self, session: Session, screen: Screen) -> None:
        self._session, self._screen = session, screen
        self._table_shown = False

    def play(self) -> None:
        """Until the match is over, or the person leaves."""
        session = self._session
        with suppress(EOFError):
            while not session.is_over:
                known, was_saved = len(session.scenes), session.save_error is None
                if session.needs_person:
                    self._ask(session.view)
                else:
                    session.advance()
                for scene in session.scenes[known:]:
                    self._screen.say(f"  {scene['story']}")
                    if scene["result"]:
                        lines = "\n".join(scene["result"]["story"])
                        self._screen.say(f"\n{lines}\n", "bold cyan")
                if was_saved and session.save_error:
                    self._screen.say(f"The match could not be saved: {session.save_error}", "red")

    def _ask(self, view: View) -> None:
        """Until the person has made a legal move."""
        screen, legal = self._screen, view.legal_actions
        question = self._session.question().rstrip("!")
        if view.phase in ("turn", "wish") or not self._table_shown:
            self._show_table()
        while True:
            screen.say(f"{question}: {_choices(legal)}", "bold", symbols=False)
            typed = screen.ask().lower()
            if typed in ("quit", "exit", "q"):
                raise EOFError
            if typed in ("help", "?"):
                screen.say(_help(view.rules))
            elif typed == "hint":
                self._show_hint()
            elif typed == "table":
                self._show_table()
            elif typed or len(legal) == 1:
                if not (refusal := self._try_move(typed, legal)):
                    return
                screen.say(refusal, "red")

    def _try_move(self, typed: str, legal: Sequence[int]) -> str:
        """Why it was not made, if it was not."""
        try:
            action = parse_action(typed, legal) if typed else legal[0]
        except ValueError:
            return f"{typed[:40]!r} is no move. Type help for help."
        if not (refusal := self._session.why_not(action)):
            self._session.play(action)
        return refusal

    def _show_hint(self) -> None:
        guide, hints = self._session.hint()
        lines = [f"Your chance to win the match, if all play on as {guide} would:"]
        for action, chance, verdict in hints:
            lines.append(f"  {_choices([action]):<9}{chance:>4}  {verdict}".rstrip())
        self._screen.say("\n".join(lines), symbols=False)

    def _show_table(self) -> None:
        session, self._table_shown = self._session, True
        self._screen.show_table(session.view, session.names, session.scenes[-1]["round"])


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
