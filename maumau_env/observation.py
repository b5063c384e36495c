"""The layout of the observation and of the full state. The docs' tables are made from it."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

OBSERVATION_VERSION = 0

MAX_SEVENS = 20  # Sevens return to a hand only as penalty cards, so no chain of them is longer.

# Divisors that bring counts into [0, 1]. Powers of two keep them exact in a float32.
CARD_SCALE = 32
DEBT_SCALE = 64
OVERSHOOT_SCALE = 1024  # A doubled round is worth less than this.


class Field(NamedTuple):
    name: str
    size: int
    meaning: str


TABLE = (
    Field("hand", 32, "The observer's cards, by id."),
    Field("top_card", 32, "The top of the discard pile, by id."),
    Field("discard", 32, "The cards in the discard pile, the top one too, by id."),
    Field("suit", 4, "The suit in force: the top card's, or the wished one."),
    Field("drawn_suit", 4, "The suit of the card that the observer has just drawn."),
    Field("drawn_rank", 8, "Its rank. Both are zero outside the observer's `drawn` phase."),
    Field("seats", 4, "Which seats are in the game."),
    Field("mover", 4, "The seat to move; zero once the match is over."),
    Field("turn_owner", 4, "Whose turn it is: the mover, or the offender during a catch."),
    Field("dealer", 4, "The seat that dealt this round."),
    Field("mau", 4, "The seats with a standing `MAU`."),
    Field("mau_mau", 4, "The seats with a standing `MAU_MAU`."),
    Field("hand_sizes", 4, f"Each seat's number of cards / {CARD_SCALE}."),
    Field("short_hands", 12, "Per seat: whether it holds exactly 1, 2 or 3 cards."),
    Field("scores", 4, "Each seat's score / `target_score`, at most 1."),
    Field("overshoot", 1, f"The match winner's points past the target / {OVERSHOOT_SCALE}."),
    Field("phase", 5, "`turn`, `drawn`, `call`, `catch` or `wish`; zero once the match is over."),
    Field("reversed", 1, "Whether play goes to the right."),
    Field("owing", 1, "Whether cards are owed for sevens."),
    Field("debt", 1, f"The number of cards owed / {DEBT_SCALE}."),
    Field("stock_size", 1, f"The number of cards in the stock / {CARD_SCALE}."),
    Field("turn", 1, "The number of this turn in the round / `max_round_turns`."),
)
MEMORY = (
    Field("held", 32, "The cards that the last reshuffle showed to be in some hand, by id."),
    Field(
        "declined_suits",
        16,
        "Per seat and suit: the share of its cards that it already held when it last drew "
        "rather than follow that suit. At 1, a player who plays when able has none.",
    ),
    Field("last_wish", 16, "Per seat: the suit that it last wished in this round."),
    Field("last_suit", 16, "Per seat: the suit of the card that it last played in this round."),
)
SPARE = Field("spare", 9, "The values of `SPARE_INDICES`, and then zeros.")
SPARE_VALUES = (
    Field("skip_pending", 1, "Whether the mover faces a skip."),
    Field("run_outs", 1, "The stock's run-outs in this round / `free_stocks`, at most 1."),
    Field("endgame", 1, "Whether this turn is in the endgame, whatever `free_draw` says."),
    Field("redeals", 1, "The match's rounds that were dealt again / `max_redeals`."),
)
HIDDEN = (
    Field("other_hands", 96, "The cards of the three seats to the left, 32 flags each."),
    Field(
        "stock",
        32,
        f"By id: 1 for the next card, {CARD_SCALE - 1}/{CARD_SCALE} for the one "
        "below it, and so on; 0 outside the stock.",
    ),
    Field("drawn_card", 32, "The card just drawn in the `drawn` phase, whoever drew it, by id."),
)


def _lay_out(fields: Iterable[Field]) -> Mapping[str, slice]:
    slices, start = {}, 0
    for field in fields:
        slices[field.name] = slice(start, start + field.size)
        start += field.size
    return MappingProxyType(slices)


OBSERVATION_FIELDS = _lay_out([*TABLE, *MEMORY, SPARE])
OBSERVATION_SIZE: int = OBSERVATION_FIELDS[SPARE.name].stop
SPARE_INDICES: Mapping[str, int] = MappingProxyType(
    {value.name: at for at, value in enumerate(SPARE_VALUES, OBSERVATION_FIELDS[SPARE.name].start)}
)
STATE_FIELDS = _lay_out([*TABLE, *MEMORY, SPARE, *HIDDEN])
STATE_SIZE: int = STATE_FIELDS[HIDDEN[-1].name].stop
