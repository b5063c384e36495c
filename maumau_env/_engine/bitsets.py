"""Sets of cards and of actions, as the bits of one integer. A card's bit is its action's bit."""

from typing import TypeAlias

from .._util.jit import inlined
from ..cards import SEVEN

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
    """The number of members. LLVM turns this well-known sum into one instruction."""
    members -= (members >> 1) & 0x5555555555555555
    members = (members & 0x3333333333333333) + ((members >> 2) & 0x3333333333333333)
    members = (members + (members >> 4)) & 0x0F0F0F0F0F0F0F0F
    return (members * 0x0101010101010101) >> 56


@inlined
def nth(members: int, n: int) -> int:
    """The member that has `n` lower ones."""
    for dropped in range(3):  # Enough for most sets of actions, and without a branch.
        members &= members - (n > dropped)
    for _ in range(3, n):
        members &= members - 1
    return count(~members & (members - 1))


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
