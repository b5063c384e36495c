"""What a picture of a game shows, as data, text and HTML. Hidden cards stop here."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from .._util.checks import as_index
from .._util.text import as_names, default_name, printable
from ..cards import RANK_NAMES, SUIT_NAMES, action_name, rank_of, suit_of
from ..game import Game
from ..observation import View, view
from ..text import action_words, task_words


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


def _facts(scene: Scene) -> str:
    """What lies beside the top card."""
    facts = []
    if scene.wish is not None:
        facts.append(f"wish {SUIT_NAMES[scene.wish]}")
    if scene.debt:
        facts.append(f"debt {scene.debt}")
    if scene.skip_pending:
        facts.append("skip pending")
    facts.append(f"stock {scene.stock_size}")
    facts.append(f"play goes {'left' if scene.direction == 1 else 'right'}")
    return ", ".join(facts)


def draw_text(scene: Scene) -> str:
    pile = f"Top card {action_name(scene.discard[-1])}, {_facts(scene)}"
    width = max(len(seat.name) for seat in scene.seats)
    seats = [_seat_line(seat, width) for seat in scene.seats]
    lines = [scene.caption, scene.heading, pile, *seats, scene.status]
    return "\n".join(filter(None, lines))


def _seat_line(seat: SeatPicture, width: int) -> str:
    cards = " ".join("##" if card is None else action_name(card) for card in seat.cards)
    parts = [cards or "no cards", seat.call, "(dealer)" if seat.deals else ""]
    hand = "  ".join(filter(None, parts))
    return f"{'>' if seat.moves else ' '} {seat.name:<{width}} {seat.score:>4} points  {hand}"


def draw_html(scene: Scene) -> str:
    """With inline styles alone, which is all that every notebook keeps."""
    lines = [f"<b>{scene.heading}</b>", f"{_card_html(scene.discard[-1])} {_facts(scene)}"]
    for seat in scene.seats:
        cards = " ".join(map(_card_html, seat.cards))
        lines.append(f"{escape(seat.name)}, {seat.score} points: {cards} {seat.call}")
    style = "display:inline-block;padding:1em;border-radius:1em;background:#1d6b43;color:#fff"
    body = "<br>".join([*lines, escape(scene.status)])
    return f'<div style="{style};line-height:3">{body}</div>'


def _card_html(card: int | None) -> str:
    face = "?" if card is None else RANK_NAMES[rank_of(card)] + "♣♦♥♠"[suit_of(card)]
    colour = "#c8202f" if face[-1] in "♦♥" else "#1b1b22"
    style = f"padding:.6em .3em;border-radius:.3em;background:#fff;color:{colour};font-weight:bold"
    return f'<span style="{style}">{face}</span>'
