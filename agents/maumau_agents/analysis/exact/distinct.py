"""`np.unique` by a hash table: several times as fast, and in the order of first appearance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maumau_env import compiled

from ...players.agent import Ints

_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing.


def distinct(keys: NDArray[Any]) -> tuple[Ints, Ints]:
    """Where each distinct 64-bit key first stands, and for every key which of those it is."""
    bits = (2 * len(keys) + 1).bit_length()
    firsts, numbers = np.empty((2, len(keys)), np.int64)
    count = _number(keys.view(np.uint64), bits, np.zeros(2**bits, np.int32), firsts, numbers)
    return firsts[:count], numbers


@compiled
def _number(
    keys: NDArray[np.uint64], bits: int, table: NDArray[np.int32], firsts: Ints, numbers: Ints
) -> int:
    """A slot of the table holds a key's first row plus one."""
    count = 0
    for row, key in enumerate(keys):
        slot = np.int64(key * _SPREAD >> np.uint64(64 - bits))
        while table[slot] and keys[table[slot] - 1] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot]:
            numbers[row] = numbers[table[slot] - 1]
        else:
            table[slot], firsts[count], numbers[row] = row + 1, row, count
            count += 1
    return count
