"""What each seat sees happen. A step leaves its news in the state, and `tell` hands it out.

Whoever wants events keeps one row of them for each seat, so a game without them pays nothing more.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._util.jit import inlined
from ..cards import NUM_ACTIONS, NUM_CARDS
from ..events import ACTION, HIDDEN_CARD, OWN_CARD, RESHUFFLE, TURNED_UP
from .bitsets import nth
from .observe import counted_from
from .state import State

Events: TypeAlias = NDArray[np.int16]

# A piece of news is an action, `TAKEN + card`, or `RESHUFFLED`.
TAKEN = NUM_ACTIONS
RESHUFFLED = TAKEN + NUM_CARDS


@inlined
def note_action(state: State, action: int) -> None:
    """A step's first news is its action. All that follows happens to the turn's owner."""
    state.news_mover, state.news_owner = state.mover, state.owner
    state.news[0], state.news_size = action, 1


@inlined
def note(state: State, news: int) -> None:
    state.news[state.news_size] = news
    state.news_size += 1


@inlined
def note_deal(state: State) -> None:
    """The table itself shows all that there is to tell of a deal."""
    state.news_size = 0


@inlined
def event_for(state: State, observer: int, index: int) -> int:
    """A piece of news as one seat sees it: only the taker sees a card."""
    news = state.news[index]
    place = counted_from(state, observer, state.news_owner if index else state.news_mover)
    if news < TAKEN:
        return ACTION + NUM_ACTIONS * place + news
    if news == RESHUFFLED:
        return RESHUFFLE
    return HIDDEN_CARD + place - 1 if place else OWN_CARD + news - TAKEN


@inlined
def append(events: Events, event: int) -> None:
    for index in range(len(events) - 1):
        events[index] = events[index + 1]
    events[len(events) - 1] = event


@inlined
def tell_deal(state: State, observer: int, events: Events) -> None:
    for index in range(len(events)):
        events[index] = 0
    for index in range(state.hand_size):
        append(events, OWN_CARD + nth(state.hands[observer], index))
    append(events, TURNED_UP + NUM_CARDS * counted_from(state, observer, state.dealer) + state.top)


@inlined
def tell(state: State, recalls: Events) -> None:
    """Add the last step or deal to each seat's row of events, which must not be empty."""
    if not state.news_size:
        for seat in range(state.num_players):
            tell_deal(state, seat, recalls[seat])
    for index in range(state.news_size):
        for seat in range(state.num_players):
            append(recalls[seat], event_for(state, seat, index))


@inlined
def copy_events(events: Events, out: Events) -> None:
    for index in range(len(out)):
        out[index] = events[index]
