"""Seeds: derived under labels, so that no agent is given a match's, and lent to torch's users."""

import hashlib
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

_FORKING = threading.RLock()  # All threads share the global generators.


def derive_seed(seed: int, *labels: str | int) -> int:
    """A 64-bit seed that is unrelated to `seed` under any other labels."""
    text = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


@contextmanager
def fork_rng(seed: int, device: object = "cpu") -> Iterator[None]:
    """Python's, NumPy's and torch's global generators start from `seed`, and end as they were.

    SB3 and users' networks draw from them.
    """
    with _FORKING, _fork_torch(seed, device) if sys.modules.get("torch") else nullcontext():
        plain, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            yield
        finally:
            random.setstate(plain)
            np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def _fork_torch(seed: int, device: object) -> Iterator[None]:
    """Reading a GPU's generator starts its driver, so one that is not named must be in use."""
    import torch

    kind = torch.device(str(device)).type
    if kind == "cpu" and torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        kind = "cuda"
    gpus = range(0 if kind == "cpu" else torch.get_device_module(kind).device_count())
    with torch.random.fork_rng(gpus, device_type=kind):
        (torch if gpus else torch.default_generator).manual_seed(seed)
        yield
