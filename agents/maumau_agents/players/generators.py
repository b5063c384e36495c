"""SB3 and users' networks draw from the global generators, which we must leave as they were."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_BORROWING = threading.RLock()  # All threads share them.


@contextmanager
def fork_rng(seed: int, gpus: bool = False) -> Iterator[None]:
    """Python's, NumPy's and torch's start from `seed`, and afterwards are as before."""
    with _BORROWING, torch.random.fork_rng(range(torch.cuda.device_count() if gpus else 0)):
        plain, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            (torch if gpus else torch.default_generator).manual_seed(seed)
            yield
        finally:
            random.setstate(plain)
            np.random.set_state(numpy)  # noqa: NPY002
