"""What the player to move may do."""

from ..cards import CATCH, DRAW, JACK, MAU, MAU_MAU, NUM_ACTIONS, PASS
from ..compiling import inlined
from .sets import JACKS, SEVENS, WISHES, ActionSet, CardSet, has, only, rank, rank_cards, suit_cards
from .state import CALLING, CATCHING, DRAWN, TURN, WISHING, State


@inlined
def on_jack(state: State) -> bool:
    return rank(state.top) == JACK


@inlined
def out_without_call(state: State) -> bool:
    """Whether the turn's owner has gone out on a Jack that no `MAU_MAU` announced."""
    return not state.hands[state.owner] and on_jack(state) and state.calls[state.owner] != MAU_MAU


@inlined
def fitting_cards(state: State) -> CardSet:
    """The cards that may go on the pile, whoever holds them."""
    if state.debt:
        return SEVENS if state.stack_sevens else 0
    cards = suit_cards(state.suit) | rank_cards(rank(state.top)) | JACKS
    if not state.jack_on_jack and on_jack(state):
        return cards & ~JACKS
    return cards


@inlined
def can_take_card(state: State) -> bool:
    return state.stock_size + state.discard_size > 1


@inlined
def legal_actions(state: State) -> ActionSet:
    hand = state.hands[state.mover]
    if state.phase == TURN:
        cards = hand & fitting_cards(state)
        if can_take_card(state) or state.debt:
            return cards | only(DRAW)
        return cards if cards else only(PASS)
    if state.phase == DRAWN:
        return (only(state.drawn) & fitting_cards(state)) | only(PASS)
    if state.phase == CALLING:
        return only(MAU) | only(PASS) | (only(MAU_MAU) if hand & JACKS else 0)
    if state.phase == CATCHING:
        return only(CATCH) | only(PASS)
    return WISHES if state.phase == WISHING else 0


@inlined
def allows(legal: ActionSet, action: int) -> bool:
    """Whether any integer is among the legal actions."""
    return (action >= 0) & (action < NUM_ACTIONS) & has(legal, action & 63)
