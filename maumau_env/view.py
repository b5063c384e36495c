"""An observation in plain words and numbers, for people who write bots."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._engine.state import OVER, PHASES
from .cards import MAU, MAU_MAU, NUM_ACTIONS
from .observation import (
    CARD_SCALE,
    DEBT_SCALE,
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    OVERSHOOT_SCALE,
    SPARE_INDICES,
)
from .rules import Rules, RulesLike, as_rules


@dataclass(frozen=True)
class View:
    """What one seat knows. Seats are counted from it: 0 is the observer, 1 sits to its left."""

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
    """Read one observation and its mask."""
    rules = as_rules(rules)
    vector, mask = np.asarray(observation, np.float32), np.asarray(action_mask)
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
    calls = dict.fromkeys(flags("mau"), MAU) | dict.fromkeys(flags("mau_mau"), MAU_MAU)
    (overshoot,) = counts("overshoot", OVERSHOOT_SCALE)
    scores = counts("scores", rules.target_score)[: len(seats)]
    return View(
        rules=rules,
        phase=PHASES[OVER if phase is None else phase],
        legal_actions=tuple(mask.nonzero()[0].tolist()),
        hand=flags("hand"),
        drawn_card=None
        if drawn_suit is None or drawn_rank is None
        else 8 * drawn_suit + drawn_rank,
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
