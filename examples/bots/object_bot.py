"""Any object with `act` plays. This one has a fixed liking for each action."""

import numpy as np

from maumau_env import NUM_CARDS, points_of


class Liking:
    def __init__(self, liking):
        self.liking = np.array(liking)

    def act(self, observations, action_masks):
        return (self.liking * action_masks).argmax(axis=1)


# The cards, four wishes, DRAW, PASS, MAU, MAU_MAU and CATCH.
dearest_first = Liking([*map(points_of, range(NUM_CARDS)), 1, 1, 1, 1, 1, 1, 2, 3, 2])
agent = dearest_first  # What the file's name alone stands for.
