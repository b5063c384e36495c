"""Sets of cards and of actions as the bits of one integer, for the compiled players."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maumau_env import NUM_CARDS, Rules, count_bits, inlined

ALL_CARDS = (1 << NUM_CARDS) - 1
FOUR_OF_A_RANK = 0x01010101  # Shifted by a rank, these are its cards.


def cards_with(rules: Rules, *powers: str) -> int:
    """The cards that have any of these powers at this table."""
    return sum(FOUR_OF_A_RANK << rank for rank in range(8) if rules.power_of(rank) in powers)


@inlined
def as_set(flags: NDArray[Any], start: int, size: int) -> int:
    """The set whose members are flagged in `flags[start : start + size]`."""
    members = 0
    for member in range(size):
        members |= (flags[np.uint64(start + member)] != 0) << member
    return members


@inlined
def in_suit(cards: int, suit: int) -> int:
    """The ranks that these cards have in one suit."""
    return (cards >> 8 * suit) & 0xFF


@inlined
def suit_length(cards: int, suit: int) -> int:
    return count_bits(in_suit(cards, suit))


@inlined
def lowest(members: int) -> int:
    """The set of the lowest member alone."""
    return members & -members
