"""Seeds derived under labels, so that no agent is ever given a match's seed."""

import hashlib

import numpy as np
from numpy.typing import NDArray


def derive_seed(seed: int, *labels: str | int) -> int:
    """A 64-bit seed that is unrelated to `seed` under any other labels."""
    text = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def derive_seeds(count: int, seed: int, *labels: str | int) -> NDArray[np.uint64]:
    """That many seeds. A longer run begins with the same ones."""
    return np.random.PCG64(derive_seed(seed, *labels)).random_raw(count)
