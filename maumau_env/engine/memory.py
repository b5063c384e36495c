"""What an attentive onlooker remembers of a round. No rule depends on it, and it sees no hand.

Think of each hand as ordered by age. A player who draws declines the suit and the ranks that
would have fitted, and `declined_suits` and `declined_ranks` count how many of that player's oldest
cards were there at the time. For a player who plays when able, those cards are of another kind.
"""

from ..cards import JACK, SEVEN
from ..compiling import inlined
from ..rules import MAX_PLAYERS
from .sets import count, only, rank, suit
from .state import DRAWN, NONE, State


@inlined
def forget_round(state: State) -> None:
    state.held = 0
    for seat in range(MAX_PLAYERS):
        state.last_wish[seat] = state.last_card[seat] = NONE
        for which in range(4):
            state.declined_suits[seat, which] = 0
        for which in range(8):
            state.declined_ranks[seat, which] = 0


@inlined
def remember_reshuffle(state: State) -> None:
    """With the stock empty, every card outside the discard pile is in some hand."""
    state.held = state.discarded ^ 0xFFFFFFFF


@inlined
def remember_decline(state: State) -> None:
    """The mover draws or passes rather than play."""
    seat = state.mover
    size = count(state.hands[seat])
    if state.debt:
        if state.stack_sevens:
            state.declined_ranks[seat, SEVEN] = size
        return
    state.declined_suits[seat, state.suit] = size
    if state.jack_on_jack or rank(state.top) != JACK:
        state.declined_ranks[seat, rank(state.top)] = size
        state.declined_ranks[seat, JACK] = size


@inlined
def remember_play(state: State, card: int) -> None:
    """The mover plays a card, which is taken to be the oldest that it can have been."""
    seat = state.mover
    state.last_card[seat] = card
    state.held &= ~only(card)
    if state.phase == DRAWN:
        return
    older = max(state.declined_suits[seat, suit(card)], state.declined_ranks[seat, rank(card)])
    older = min(older, count(state.hands[seat]) - 1)
    for which in range(4):
        state.declined_suits[seat, which] -= state.declined_suits[seat, which] > older
    for which in range(8):
        state.declined_ranks[seat, which] -= state.declined_ranks[seat, which] > older
