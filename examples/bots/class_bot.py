"""A class is called with `(rules, seed)`, so its chance can be repeated. It acts on batches."""

import numpy as np

from maumau_env import DRAW, MAU_MAU, PASS


class Dice:
    def __init__(self, rules, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observations, action_masks):
        liking = 1 + self.rng.random(action_masks.shape)
        liking[:, [DRAW, PASS, MAU_MAU]] = 0.5, 0.5, 3
        return (liking * action_masks).argmax(axis=1)
