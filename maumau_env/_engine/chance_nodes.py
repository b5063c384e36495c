"""Chance from the caller: a wider record, in which the caller names each card that is taken."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from .bitsets import only
from .state import RECORD, BitSet, Pile, Small, State


class Node(State):
    """A state, and the action on it that still waits for cards."""

    offered: BitSet  # The cards that the next one may be; none if nothing waits.
    taker: Small  # The seat that gets it, or `NONE` if it is turned up.
    action: Small
    given: Pile  # The cards that the caller has named for this action so far.
    given_to: Pile
    num_given: Small
    num_taken: Small
    rounds_at_offer: Small  # `rounds` at that moment, modulo 2.


NODE = np.dtype(
    [(name, RECORD[name]) for name in RECORD.names or ()]
    + [(name, *slot.__metadata__) for name, slot in Node.__annotations__.items()],
    align=True,
)


def resolve_chance_node(state: Any, seat: int) -> None:
    """Bring the caller's next card to the top of the stock, or note what it has to choose from."""
    top = state.stock_size - 1
    if state.num_taken < state.num_given:
        card = state.given[state.num_taken]
        for place in range(top):
            if state.stock[place] == card:
                state.stock[place], state.stock[top] = state.stock[top], card
    elif state.num_taken == state.num_given:
        state.taker, state.rounds_at_offer = seat, state.rounds & 1
        for place in range(top + 1):
            state.offered |= only(state.stock[place])
    state.num_taken += 1


@overload(resolve_chance_node, strict=False, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
def _for_nodes_alone(state: Any, seat: Any) -> Callable[[Any, int], None]:
    """The record's type decides while compiling, so a seeded game pays nothing for this."""
    return resolve_chance_node if "offered" in state.fields else lambda state, seat: None
