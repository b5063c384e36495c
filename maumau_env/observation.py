"""What a seat knows: the layout of the vector, and a `View` of it in plain numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._util.checks import as_observations
from .cards import MAU, MAU_MAU, NUM_ACTIONS
from .rules import Rules, RulesLike, as_rules

OBSERVATION_VERSION = 0
PHASES = ("turn", "drawn", "call", "catch", "wish", "over")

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


@dataclass(frozen=True)
class View:
    """What one seat knows, as `view` reads it and a function bot is given it.

    Seats are counted from it: 0 is the observer, and 1 sits to its left. Cards are ids.

    Examples:
        >>> def last_card_first(position: View) -> int:
        ...     return max((a for a in position.legal_actions if a < NUM_CARDS), default=DRAW)
        >>> game = Game(dealer=1, deck=range(32))
        >>> action_name(last_card_first(view(game.rules, game.observe(0), game.action_mask(0))))
        '7D'
    """

    rules: Rules
    phase: str  # "turn", "drawn", "call", "catch" or "wish"; "over" once the match has ended
    legal_actions: tuple[int, ...]
    hand: tuple[int, ...]
    drawn_card: int | None  # The observer's own, in the phase "drawn".
    top_card: int
    suit: int  # The suit in force.
    debt: int
    discard: tuple[int, ...]  # By id, not in the order of play.
    held: tuple[int, ...]  # The cards that a reshuffle showed to be in some hand.
    stock_size: int
    hand_sizes: tuple[int, ...]
    scores: tuple[int, ...]
    calls: tuple[int | None, ...]  # `MAU`, `MAU_MAU` or `None`
    mover: int | None
    turn_owner: int | None  # The mover, or the offender during a catch.
    dealer: int
    direction: int  # 1 to the left, -1 to the right
    turn: int
    skip_pending: bool = False  # The mover must hand a skip on, or pass.
    run_outs: int = 0  # Of the stock in this round, counted up to `rules.free_stocks`.
    endgame: bool = False  # Nobody may draw while a card fits.
    redeals: int = 0  # The match's rounds that were dealt again.


def view(rules: RulesLike, observation: ArrayLike, action_mask: ArrayLike) -> View:
    """Read one observation and its mask, for a bot that is written by hand.

    Args:
        rules: Those of the match, by which the vector's shares become counts again.
        observation: One seat's vector of `OBSERVATION_SIZE` values.
        action_mask: That seat's 41 flags.

    Examples:
        >>> game = Game(dealer=1, deck=range(32))
        >>> position = view(game.rules, game.observe(0), game.action_mask(0))
        >>> position.phase, action_name(position.top_card), position.hand_sizes
        ('turn', '9D', (5, 5))
    """
    rules = as_rules(rules)
    vector, mask = as_observations(observation), np.asarray(action_mask)
    if vector.shape != (OBSERVATION_SIZE,):
        raise ValueError(f"observation must have shape ({OBSERVATION_SIZE},), not {vector.shape}.")
    if mask.shape != (NUM_ACTIONS,):
        raise ValueError(f"action_mask must have shape ({NUM_ACTIONS},), not {mask.shape}.")
    values: list[float] = vector.tolist()

    def flags(name: str) -> tuple[int, ...]:
        return tuple([i for i, flag in enumerate(values[OBSERVATION_FIELDS[name]]) if flag])

    def choice(name: str) -> int | None:
        field = values[OBSERVATION_FIELDS[name]]
        return field.index(1) if 1 in field else None

    def counts(name: str, scale: int) -> list[int]:
        return [round(value * scale) for value in values[OBSERVATION_FIELDS[name]]]

    seats, top_card, suit, dealer = flags("seats"), *map(choice, ("top_card", "suit", "dealer"))
    if top_card is None or suit is None or dealer is None:
        raise ValueError("This vector is no observation: it shows no top card, suit or dealer.")
    if len(seats) != rules.num_players:
        raise ValueError(
            f"The observation shows {len(seats)} players, and the rules say {rules.num_players}."
        )
    phase, drawn_suit, drawn_rank = choice("phase"), choice("drawn_suit"), choice("drawn_rank")
    drawn_card = None if drawn_suit is None or drawn_rank is None else 8 * drawn_suit + drawn_rank
    calls = dict.fromkeys(flags("mau"), MAU) | dict.fromkeys(flags("mau_mau"), MAU_MAU)
    (overshoot,) = counts("overshoot", OVERSHOOT_SCALE)
    scores = counts("scores", rules.target_score)[: len(seats)]
    return View(
        rules=rules,
        phase="over" if phase is None else PHASES[phase],
        legal_actions=tuple(mask.nonzero()[0].tolist()),
        hand=flags("hand"),
        drawn_card=drawn_card,
        top_card=top_card,
        suit=suit,
        debt=counts("debt", DEBT_SCALE)[0],
        discard=flags("discard"),
        held=flags("held"),
        stock_size=counts("stock_size", CARD_SCALE)[0],
        hand_sizes=tuple(counts("hand_sizes", CARD_SCALE)[: len(seats)]),
        scores=tuple(score + overshoot * (score == rules.target_score) for score in scores),
        calls=tuple(calls.get(seat) for seat in seats),
        mover=choice("mover"),
        turn_owner=choice("turn_owner"),
        dealer=dealer,
        direction=-1 if flags("reversed") else 1,
        turn=counts("turn", rules.max_round_turns)[0],
        skip_pending=bool(values[SPARE_INDICES["skip_pending"]]),
        run_outs=round(values[SPARE_INDICES["run_outs"]] * (rules.free_stocks or 0)),
        endgame=bool(values[SPARE_INDICES["endgame"]]),
        redeals=round(values[SPARE_INDICES["redeals"]] * rules.max_redeals),
    )
