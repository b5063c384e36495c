"""What a picture of a game shows, in words and numbers. Hidden cards go no further than here."""

from collections.abc import Iterable
from dataclasses import dataclass

from .._util.checks import as_index
from ..cards import suit_of
from ..game import Game
from ..names import as_names, default_name, printable
from ..text import action_words, task_words
from ..view import View, view


@dataclass(frozen=True)
class SeatPicture:
    name: str
    cards: tuple[int | None, ...]  # `None` lies face down.
    score: int
    call: str
    deals: bool
    moves: bool
    won: bool


@dataclass(frozen=True)
class Scene:
    seats: tuple[SeatPicture, ...]
    viewer: int  # The seat nearest to whoever looks.
    discard: tuple[int, ...]  # The top comes last.
    stock_size: int
    wish: int | None
    debt: int
    skip_pending: bool
    direction: int  # 1 to the left, -1 to the right
    heading: str
    status: str  # Who is to do what, or who has won.
    caption: str


def scene_of(game: Game, seat: int | None, players: Iterable[str] | None, caption: str) -> Scene:
    """The table with every hand open, or with that of `seat` only."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {game!r}.")
    rules, count = game.rules, game.rules.num_players
    viewer = 0 if seat is None else as_index("seat", seat, count)
    names = as_names(map(default_name, range(count)) if players is None else players, count)
    table = view(rules, game.observe(0), game.action_mask(0))  # From seat 0, seats are absolute.
    seats = tuple(
        SeatPicture(
            name=printable(names[index]),
            cards=tuple(card if seat is None or index == viewer else None for card in hand),
            score=table.scores[index],
            call="" if (call := table.calls[index]) is None else action_words(call),
            deals=index == table.dealer,
            moves=index == table.mover,
            won=index == game.winner,
        )
        for index, hand in enumerate(game.hands)
    )
    if game.winner is None:
        status = f"{seats[game.current_player].name} {task_words(table)}"
    else:
        status = f"Match won by {seats[game.winner].name}"
    round_number, target = game.rounds_played + (not game.is_over), rules.target_score
    heading = f"Round {round_number}, match to {target}" if target > 1 else "A single round"
    return Scene(
        seats=seats,
        viewer=viewer,
        discard=tuple(game.discard),
        stock_size=table.stock_size,
        wish=table.suit if _shows_wish(table) else None,
        debt=0 if game.is_over else table.debt,  # A blocked round leaves it undrawn.
        skip_pending=table.skip_pending,
        direction=table.direction,
        heading=f"{heading}, endgame" if table.endgame and rules.free_draw else heading,
        status=status,
        caption=printable(caption),
    )


def _shows_wish(table: View) -> bool:
    """A wild card that lies alone with its own suit in force needs no sign: it was turned up."""
    if table.rules.power_of(table.top_card) != "wild" or table.phase not in ("turn", "drawn"):
        return False
    return len(table.discard) > 1 or table.suit != suit_of(table.top_card)
