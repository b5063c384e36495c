"""Seeds derived under labels, so that no agent is ever given a match's seed."""

import hashlib


def derive_seed(seed: int, *labels: str | int) -> int:
    """A 64-bit seed that is unrelated to `seed` under any other labels."""
    text = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")
