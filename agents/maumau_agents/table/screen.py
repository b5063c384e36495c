"""The terminal: coloured cards, and the table as one seat sees it."""

import re
import sys
from collections.abc import Sequence

from rich.columns import Columns
from rich.console import Console
from rich.panel import Panel
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from maumau_env import SUIT_NAMES, View, action_name, suit_of

from ..scenes.narration import call_words, count_cards

SYMBOLS = {"C": "♣", "D": "♦", "H": "♥", "S": "♠"}

_BLACK, _RED = "bold grey0 on grey100", "bold red3 on grey100"
_STYLES = {"C": _BLACK, "D": _RED, "H": _RED, "S": _BLACK}
_CARD = re.compile(r"(?<!\S)([789JQKA]|10)([CDHS])(?![^\s,.])")
_AMPLE_WIDTH = 80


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

    def show_table(self, seen: View, names: Sequence[str], round_number: int) -> None:
        """The table from a `View`, which holds no hidden card. `names` start with the observer."""
        facts = Table.grid(padding=(0, 2))
        for seat, name in enumerate(names):
            facts.add_row(
                Text(name, "bold", overflow="fold"),
                Text(f"{seen.scores[seat]} points", justify="right"),
                Text(count_cards(seen.hand_sizes[seat]), justify="right"),
                Text("dealer" if seat == seen.dealer else "", "dim"),
                Text(call_words(seen.calls[seat]), "bold yellow"),
            )
        notes = Text(f"Pile\nStock: {count_cards(seen.stock_size)}")
        if len(names) > 2:
            notes.append(f"\nAfter you: {names[seen.direction]}")
        if seen.debt:
            notes.append(f"\nYou owe {count_cards(seen.debt)}.", "bold red")
        elif seen.skip_pending:
            notes.append("\nYou are about to be skipped.", "bold red")
        elif seen.suit != suit_of(seen.top_card):
            notes.append(f"\nThe wish is {SUIT_NAMES[seen.suit]}.", "bold yellow")
        pile = Table.grid(padding=(0, 2))
        pile.add_row(self._card(seen.top_card, "none"), notes)
        hand = [
            self._card(card, "bold green" if card in seen.legal_actions else "dim")
            for card in seen.hand
        ]
        target = seen.rules.target_score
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
        return suit if self._plain else SYMBOLS[suit]

    def _with_symbol(self, card: re.Match[str]) -> str:
        return card[1] + self._symbol(card[2])
