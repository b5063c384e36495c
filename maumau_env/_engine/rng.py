"""All chance, from SplitMix64: the same on every platform and in every release."""

import numpy as np

from .._util.jit import inlined
from .state import State

# What a seed is used for. Each purpose gets a stream of its own.
FIRST_DEALER, DECK, RESHUFFLES, NEXT_MATCH, SLOT, RANDOM_ACTION, HIDDEN_CARDS = range(7)

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def derive(seed: np.uint64, purpose: int, index: int) -> np.uint64:
    """Random bits that depend on these three and on nothing else."""
    return scramble(scramble(seed + GOLDEN) + GOLDEN * np.uint64(8 * index + purpose + 1))


@inlined
def below(bits: np.uint64, limit: int) -> int:
    """Random bits as a number from 0 to `limit - 1`."""
    return int(np.int64(bits >> np.uint64(8)) * limit >> 56)


@inlined
def next_bits(state: State) -> np.uint64:
    state.stream += GOLDEN
    return scramble(state.stream)


@inlined
def shuffle_stock(state: State) -> None:
    stock = state.stock
    for last in range(state.stock_size - 1, 0, -1):
        other = below(next_bits(state), last + 1)
        stock[last], stock[other] = stock[other], stock[last]
