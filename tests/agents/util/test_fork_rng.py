"""Lending the global generators to SB3 and to users' networks."""

import random

import numpy as np
import pytest

from maumau_agents._util.seeds import fork_rng

torch = pytest.importorskip("torch")


def draws():
    return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002


def test_the_generators_start_from_the_seed_and_end_as_they_were():
    with fork_rng(1):
        expected = draws(), draws()
    with fork_rng(1):
        first = draws()
        with fork_rng(2):
            assert draws() != first
        assert (first, draws()) == expected


def test_only_a_named_gpu_is_started(monkeypatch):
    def start(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", start)
    with fork_rng(1, "cpu"):
        draws()
    with pytest.raises(RuntimeError, match="driver"), fork_rng(1, torch.device("cuda:0")):
        draws()
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    with pytest.raises(RuntimeError, match="driver"), fork_rng(1, "cpu"):  # One in use is read.
        draws()
