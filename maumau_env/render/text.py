"""The table as plain text, which any terminal or log can hold."""

from ..cards import SUIT_NAMES, action_name
from .scene import Scene, SeatPicture


def draw_text(scene: Scene) -> str:
    facts = [f"Top card {action_name(scene.discard[-1])}"]
    if scene.wish is not None:
        facts.append(f"wish {SUIT_NAMES[scene.wish]}")
    if scene.debt:
        facts.append(f"debt {scene.debt}")
    if scene.skip_pending:
        facts.append("skip pending")
    facts.append(f"stock {scene.stock_size}")
    facts.append(f"play goes {'left' if scene.direction == 1 else 'right'}")
    width = max(len(seat.name) for seat in scene.seats)
    seats = [_seat_line(seat, width) for seat in scene.seats]
    lines = [scene.caption, scene.heading, ", ".join(facts), *seats, scene.status]
    return "\n".join(filter(None, lines))


def _seat_line(seat: SeatPicture, width: int) -> str:
    cards = " ".join("##" if card is None else action_name(card) for card in seat.cards)
    parts = [cards or "no cards", seat.call, "(dealer)" if seat.deals else ""]
    hand = "  ".join(filter(None, parts))
    return f"{'>' if seat.moves else ' '} {seat.name:<{width}} {seat.score:>4} points  {hand}"
