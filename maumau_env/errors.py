"""Illegal actions: the error that says why and what to do instead, and the cost of a forfeit."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._engine.bitsets import members_of
from ._engine.legal import can_take_card
from ._engine.moves import POINTS_SCALE
from ._engine.state import CALLING, CATCHING, DRAWN, OVER, TURN, WISHING
from ._util.checks import Reward, as_index, as_reward
from ._util.text import plural
from .cards import (
    DRAW,
    MAU,
    MAU_MAU,
    NUM_ACTIONS,
    NUM_CARDS,
    PASS,
    SUIT_NAMES,
    WISH_C,
    WISH_S,
    action_name,
)
from .rule_prose import a_rank
from .rules import Rules, RulesLike, as_rules

_AWAITED = {
    TURN: "a turn",
    DRAWN: "the choice after a draw",
    CALLING: "a call",
    CATCHING: "the chance to catch",
    WISHING: "a wish",
}


class IllegalAction(ValueError):
    """An action that the rules do not allow now. Nothing has changed.

    Attributes:
        reason: Why, without the list of legal actions.
        row: Which game of a `Batch`.

    Examples:
        >>> Game(dealer=1, deck=range(32)).step(parse_action("KC"))
        Traceback (most recent call last):
        IllegalAction: KC does not fit on 9D. Player 0 can play 9C, JC, 7D or DRAW.
    """

    reason = ""
    row: int | None = None


def refusal(rules: Rules, state: np.void, action: int, row: int | None = None) -> IllegalAction:
    """Words for a refusal that the engine has already made."""
    reason, advice = _reason(rules, state, action), ""
    if state["legal"]:
        *others, last = map(action_name, members_of(int(state["legal"])))
        choices = f"{', '.join(others)} or {last}" if others else f"only {last}"
        advice = f" Player {state['mover']} can play {choices}."
    message = reason.replace("the hand", f"player {state['mover']}'s hand")
    error = IllegalAction(f"{'' if row is None else f'Game {row}: '}{message}.{advice}")
    error.reason, error.row = reason, row
    return error


def _reason(rules: Rules, state: np.void, action: int) -> str:
    if state["phase"] == OVER:
        return "The match is over, so no action is legal"
    if not 0 <= action < NUM_ACTIONS:
        return f"{action} is no action: actions go from 0 to {NUM_ACTIONS - 1}"
    name, phase = action_name(action), int(state["phase"])
    if action < NUM_CARDS and phase in (TURN, DRAWN):
        return f"{name} {_card_reason(rules, state, action)}"
    if phase == TURN and action == DRAW and state["skip_pending"]:
        return "DRAW is no answer to a skip"
    if phase == TURN and action == DRAW and not can_take_card(_slots(state)):
        return "DRAW finds no card to take"
    if (phase, action) in ((TURN, DRAW), (DRAWN, PASS)):
        where = "in the endgame" if rules.free_draw else "at this table"
        return f"{name} is not allowed {where} while a card fits"
    if phase == TURN and action == PASS:
        return "PASS is not allowed while there is a card to play or to draw"
    if phase == CALLING and action == MAU_MAU:
        wild = a_rank(rules.wild_rank) if rules.wild_rank else "a wild card"
        return f"MAU_MAU needs {wild} as the last card"
    if phase == WISHING and WISH_C <= action <= WISH_S:
        return f"{name} asks for {SUIT_NAMES[action - WISH_C]}, which this deck lacks"
    if action >= MAU and not rules.mau_calls:
        return f"{name} has no place at a table without calls"
    return f"{name} has no place in {_AWAITED[phase]}"


def _slots(state: np.void) -> Any:
    """A record as the engine's predicates read it."""
    return state.view((np.record, state.dtype))


def _card_reason(rules: Rules, state: np.void, card: int) -> str:
    top = int(state["top"])
    if card not in rules.cards:
        return "is not in this deck"
    if card not in members_of(int(state["hands"][state["mover"]])):
        return "is not in the hand"
    if state["phase"] == DRAWN and card != state["drawn"]:
        return "is not the card just drawn"
    if state["debt"]:
        return f"is no answer to a debt of {plural(int(state['debt']), 'card')}"
    if state["skip_pending"]:
        return "is no answer to a skip"
    if rules.power_of(top) == "wild" != rules.power_of(card):
        return f"does not fit on {action_name(top)} with {SUIT_NAMES[state['suit']]} in force"
    return f"does not fit on {action_name(top)}"


def forfeit_rewards(rules: RulesLike, reward: Reward, offender: int) -> NDArray[np.float32]:
    """Each seat's reward when `offender` forfeits: it pays the others in equal shares.

    It pays 1 under "win". Under "points" it pays more than a match played out can cost, or a
    learner that is behind would gain by forfeiting.

    Examples:
        >>> forfeit_rewards(Rules(num_players=3), "win", offender=0).tolist()
        [-1.0, 0.5, 0.5]
    """
    rules = as_rules(rules)
    others, penalty = rules.num_players - 1, 1.0
    if as_reward(reward) == "points":
        # At worst it lifts every other seat to just below the target, then holds the whole deck.
        last_round = sum(map(rules.points_of, rules.cards)) * (1 + rules.jack_finish_doubles)
        penalty = (others * rules.target_score + last_round) / POINTS_SCALE
    rewards = np.full(rules.num_players, penalty / others, np.float32)
    rewards[as_index("offender", offender, rules.num_players)] = -penalty
    return rewards


def forfeit_winner(scores: Sequence[int], offenders: Collection[int]) -> int:
    """Who wins a match that these seats have forfeited.

    Returns:
        The other seat with the best score; among equals, the first on the offender's left.

    Examples:
        >>> forfeit_winner([90, 20, 20], offenders=[0])
        1
    """
    first = min(offenders, default=0) + 1
    seats = [(first + step) % len(scores) for step in range(len(scores))]
    return max(seats, key=lambda seat: -1 if seat in offenders else scores[seat])
