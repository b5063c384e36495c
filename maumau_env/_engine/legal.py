"""What the player to move may do, and the questions that all other code asks of the rules."""

from .._util.jit import inlined
from ..cards import CATCH, DRAW, MAU, MAU_MAU, NUM_ACTIONS, PASS, SEVEN, WISH_C
from .bitsets import SEVENS, ActionSet, CardSet, has, only, rank, rank_cards, suit_cards
from .state import CALLING, CATCHING, DRAWN, TURN, WISHING, State


@inlined
def on_wild(state: State) -> bool:
    return has(state.wild_cards, state.top)


@inlined
def on_skip(state: State) -> bool:
    return rank(state.top) == state.skip_rank


@inlined
def debt_of_top(state: State) -> int:
    """How many cards the top card makes the next player owe."""
    return state.seven_draws * (rank(state.top) == SEVEN)


@inlined
def right_call(state: State) -> int:
    return MAU_MAU if state.hands[state.owner] & state.wild_cards else MAU


@inlined
def players_call(state: State) -> bool:
    """Whether calls are the players' own business, which they can fail at."""
    return state.mau_calls != 0 and not state.auto_calls


@inlined
def out_without_call(state: State) -> bool:
    """Whether the turn's owner has gone out on a wild card that no `MAU_MAU` announced."""
    return not state.hands[state.owner] and on_wild(state) and state.calls[state.owner] != MAU_MAU


@inlined
def fitting_cards(state: State) -> CardSet:
    """The cards that may go on the pile, whoever holds them."""
    if state.debt:
        return SEVENS if state.stack_sevens else 0
    if state.skip_pending:
        return rank_cards(rank(state.top))
    cards = suit_cards(state.suit) | rank_cards(rank(state.top)) | state.wild_cards
    if not state.jack_on_jack and on_wild(state):
        return cards & ~state.wild_cards
    return cards


@inlined
def can_take_card(state: State) -> bool:
    return state.stock_size + state.discard_size > 1


@inlined
def draws_freely(state: State) -> bool:
    """Whether the mover may draw, or keep a drawn card, although a card fits."""
    return state.free_draw > state.endgame


@inlined
def turn_actions(state: State) -> ActionSet:
    cards = state.hands[state.mover] & fitting_cards(state)
    if state.debt:
        return cards | only(DRAW)
    if state.skip_pending:
        return cards | only(PASS)
    if can_take_card(state) and (draws_freely(state) or not cards):
        return cards | only(DRAW)
    return cards if cards else only(PASS)


@inlined
def drawn_actions(state: State) -> ActionSet:
    card = only(state.drawn) & fitting_cards(state)
    return card | only(PASS) if draws_freely(state) or not card else card


@inlined
def legal_actions(state: State) -> ActionSet:
    if state.phase == TURN:
        return turn_actions(state)
    if state.phase == DRAWN:
        return drawn_actions(state)
    if state.phase == CALLING:
        return only(right_call(state)) | only(MAU) | only(PASS)
    if state.phase == CATCHING:
        return only(CATCH) | only(PASS)
    return (only(state.num_suits) - 1) << WISH_C if state.phase == WISHING else 0


@inlined
def allows(legal: ActionSet, action: int) -> bool:
    """Whether any integer is among the legal actions."""
    return (action >= 0) & (action < NUM_ACTIONS) & has(legal, action & 63)
