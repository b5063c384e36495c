"""What an attentive onlooker remembers of a round. No rule depends on it.

Think of each hand as ordered by age. A player who draws declines the suit in force, and
`declined_suits` counts how many of that player's oldest cards were there at the time. For a player
who plays when able, none of those cards has that suit.
"""

from .._util.jit import inlined
from ..rules import MAX_PLAYERS
from .bitsets import count, only, suit
from .state import DRAWN, NONE, State


@inlined
def forget_round(state: State) -> None:
    state.held = 0
    for seat in range(MAX_PLAYERS):
        state.last_wish[seat] = state.last_suit[seat] = NONE
        for which in range(4):
            state.declined_suits[seat, which] = 0


@inlined
def remember_reshuffle(state: State) -> None:
    """With the stock empty, every card outside the discard pile is in some hand."""
    state.held = state.deck & ~state.discarded


@inlined
def remember_decline(state: State) -> None:
    """The mover draws or passes rather than play. A debt or a skip says nothing of suits."""
    if not state.debt and not state.skip_pending:
        state.declined_suits[state.mover, state.suit] = count(state.hands[state.mover])


@inlined
def remember_play(state: State, card: int) -> None:
    """The mover plays a card, which is taken to be the oldest that it can have been."""
    declined, newest = state.declined_suits[state.mover], count(state.hands[state.mover]) - 1
    older = newest if state.phase == DRAWN else min(declined[suit(card)], newest)
    for which in range(4):
        declined[which] -= declined[which] > older
    state.last_suit[state.mover] = suit(card)
    state.held &= ~only(card)
