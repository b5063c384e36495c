"""Old name, until training has followed."""

from .._util import seeds


def fork_rng(seed, gpus=False):
    return seeds.fork_rng(seed)
