"""The error for an illegal action, which says why and what to do instead."""

import numpy as np

from .cards import (
    DRAW,
    JACK,
    MAU_MAU,
    NUM_ACTIONS,
    NUM_CARDS,
    PASS,
    SUIT_NAMES,
    action_name,
    rank_of,
)
from .engine.sets import members_of
from .engine.state import CALLING, CATCHING, DRAWN, OVER, TURN, WISHING
from .rules import Rules

_AWAITED = {
    TURN: "a turn",
    DRAWN: "the choice after a draw",
    CALLING: "a call",
    CATCHING: "the chance to catch",
    WISHING: "a wish",
}


class IllegalAction(ValueError):
    """An action that the rules do not allow now. Nothing has changed."""

    reason = ""  # Why, without the list of legal actions.
    row: int | None = None  # Which game of a `Batch`.


def refusal(rules: Rules, state: np.void, action: int, row: int | None = None) -> IllegalAction:
    """Words for a refusal that the engine has already made."""
    reason, advice = _reason(state, action), ""
    if state["legal"]:
        *others, last = map(action_name, members_of(int(state["legal"])))
        choices = f"{', '.join(others)} or {last}" if others else f"only {last}"
        advice = f" Player {state['mover']} can play {choices}."
    error = IllegalAction(f"{'' if row is None else f'Game {row}: '}{reason}.{advice}")
    error.reason, error.row = reason, row
    return error


def explain(state: np.void, action: int) -> str:
    return str(refusal(Rules(), state, action))


def _reason(state: np.void, action: int) -> str:
    if state["phase"] == OVER:
        return "The match is over, so no action is legal"
    if not 0 <= action < NUM_ACTIONS:
        return f"{action} is no action: actions go from 0 to {NUM_ACTIONS - 1}"
    name, phase = action_name(action), int(state["phase"])
    if action < NUM_CARDS and phase in (TURN, DRAWN):
        return f"{name} {_card_reason(state, action)}"
    if phase == TURN and action == DRAW:
        return "DRAW finds no card to take"
    if phase == TURN and action == PASS:
        return "PASS is not allowed while there is a card to play or to draw"
    if phase == CALLING and action == MAU_MAU:
        return "MAU_MAU needs a Jack as the last card"
    return f"{name} has no place in {_AWAITED[phase]}"


def _card_reason(state: np.void, card: int) -> str:
    top = int(state["top"])
    if card not in members_of(int(state["hands"][state["mover"]])):
        return f"is not in player {state['mover']}'s hand"
    if state["phase"] == DRAWN and card != state["drawn"]:
        return "is not the card just drawn"
    if state["debt"]:
        return f"is no answer to a debt of {state['debt']} cards"
    if rank_of(top) == JACK and rank_of(card) != JACK:
        return f"does not fit on {action_name(top)} with {SUIT_NAMES[state['suit']]} in force"
    return f"does not fit on {action_name(top)}"
