"""Sets of cards and of actions, as the bits of one integer. A card's bit is its action's bit."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._util.jit import inlined
from ..cards import CATCH, MAU, MAU_MAU, SEVEN

CardSet: TypeAlias = int
ActionSet: TypeAlias = int

CLUBS = 0xFF
SEVENS = 0x01010101 << SEVEN


@inlined
def suit(card: int) -> int:
    return (card >> 3) & 3


@inlined
def rank(card: int) -> int:
    return card & 7


@inlined
def suit_cards(which: int) -> CardSet:
    return CLUBS << (8 * which)


@inlined
def rank_cards(which: int) -> CardSet:
    return SEVENS << which


@inlined
def only(member: int) -> int:
    return 1 << member


@inlined
def has(members: int, member: int) -> bool:
    return (members >> member) & 1 == 1


@inlined
def count(members: int) -> int:
    """The number of members of a set of bits. LLVM turns this sum into one instruction.

    Examples:
        >>> count_bits(0b1011)
        3
    """
    members -= (members >> 1) & 0x5555555555555555
    members = (members & 0x3333333333333333) + ((members >> 2) & 0x3333333333333333)
    members = (members + (members >> 4)) & 0x0F0F0F0F0F0F0F0F
    return (members * 0x0101010101010101) >> 56


@inlined
def nth(members: int, n: int) -> int:
    """The member of a set of bits that has `n` lower ones.

    Examples:
        >>> nth_bit(0b1011, 2)
        3
    """
    for dropped in range(3):  # Enough for most sets of actions, and without a branch.
        members &= members - (n > dropped)
    for _ in range(3, n):
        members &= members - 1
    return count(~members & (members - 1))


count_bits, nth_bit = count, nth  # As users know them.


@inlined
def as_set(flags: NDArray[Any], start: int, size: int) -> int:
    """The set whose members are flagged in `flags[start : start + size]`."""
    members = 0
    for member in range(size):
        members |= (flags[np.uint64(start + member)] != 0) << member
    return members


@inlined
def only_move(legal: ActionSet) -> int:
    """The one legal action, or -1 if there are more or none."""
    return count(legal - 1) if count(legal) == 1 else -1


@inlined
def routine_move(legal: ActionSet) -> int:
    """A catch, the right call or the one legal action; -1 where there is a real choice, or none."""
    if legal >> MAU:
        return CATCH if has(legal, CATCH) else MAU_MAU if has(legal, MAU_MAU) else MAU
    return only_move(legal)


@inlined
def points(cards: CardSet, card_points: list[int]) -> int:
    total = 0
    for which in range(8):
        total += card_points[which] * count(cards & rank_cards(which))
    return total


def members_of(members: int) -> list[int]:
    """A set as a sorted list, for Python."""
    found = []
    while members:
        lowest = members & -members
        found.append(lowest.bit_length() - 1)
        members ^= lowest
    return found
