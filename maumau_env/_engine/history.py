"""What a round leaves in the players' minds: a summary for the observation, and the events.

No rule depends on either.
"""

from .._util.jit import inlined
from ..cards import NUM_ACTIONS, NUM_CARDS
from ..events import ACTION, HIDDEN_CARD, OWN_CARD, RESHUFFLE, TURNED_UP
from ..rules import MAX_PLAYERS
from .bitsets import count, nth, only, suit
from .observe import counted_from
from .state import DRAWN, NONE, Events, State

# Events. A step leaves them pending in the state, and `emit_events` hands them to whoever keeps a
# row for each seat, so a game without them pays nothing more.

# A pending event is an action, `TAKEN + card`, or `RESHUFFLED`.
TAKEN = NUM_ACTIONS
RESHUFFLED = TAKEN + NUM_CARDS


@inlined
def begin_events(state: State, action: int) -> None:
    """A step's first event is its action. All that follows happens to the turn's owner."""
    state.event_mover, state.event_owner = state.mover, state.owner
    state.pending_events[0], state.num_pending = action, 1


@inlined
def push_event(state: State, event: int) -> None:
    state.pending_events[state.num_pending] = event
    state.num_pending += 1


@inlined
def clear_events(state: State) -> None:
    """The table itself shows all that there is to tell of a deal."""
    state.num_pending = 0


@inlined
def event_for(state: State, observer: int, index: int) -> int:
    """A pending event as one seat sees it: only the taker sees a card."""
    event = state.pending_events[index]
    place = counted_from(state, observer, state.event_owner if index else state.event_mover)
    if event < TAKEN:
        return ACTION + NUM_ACTIONS * place + event
    if event == RESHUFFLED:
        return RESHUFFLE
    return HIDDEN_CARD + place - 1 if place else OWN_CARD + event - TAKEN


@inlined
def append(events: Events, event: int) -> None:
    for index in range(len(events) - 1):
        events[index] = events[index + 1]
    events[len(events) - 1] = event


@inlined
def emit_deal(state: State, observer: int, events: Events) -> None:
    for index in range(len(events)):
        events[index] = 0
    for index in range(state.hand_size):
        append(events, OWN_CARD + nth(state.hands[observer], index))
    append(events, TURNED_UP + NUM_CARDS * counted_from(state, observer, state.dealer) + state.top)


@inlined
def emit_events(state: State, recalls: Events) -> None:
    """Add the last step or deal to each seat's row of events, which must not be empty."""
    if not state.num_pending:
        for seat in range(state.num_players):
            emit_deal(state, seat, recalls[seat])
    for index in range(state.num_pending):
        for seat in range(state.num_players):
            append(recalls[seat], event_for(state, seat, index))


@inlined
def copy_events(events: Events, out: Events) -> None:
    for index in range(len(out)):
        out[index] = events[index]


# The summary. Think of each hand as ordered by age. A player who draws declines the suit in force,
# and `declined_suits` counts how many of that player's oldest cards were there at the time. For a
# player who plays when able, none of those cards has that suit.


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
