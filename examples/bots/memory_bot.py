"""A bot with memory: the caller keeps one row of its state for each match and seat."""

import numpy as np

from maumau_agents import make_agent
from maumau_env import NUM_CARDS, WISH_C


class SuitCounter:
    """Plays as `greedy`, but wishes the suit that the others have played least in this match."""

    def __init__(self, rules, seed):
        self.greedy = make_agent("greedy", rules, seed)

    def initial_state(self, n):
        return np.zeros((n, 4))

    def watch(self, seats, actions, state):
        theirs = (seats != 0) & (actions < NUM_CARDS)
        state[theirs, actions[theirs] // 8] += 1
        return state

    def act(self, observations, action_masks, state):
        actions = self.greedy.act(observations, action_masks)
        return np.where(action_masks[:, WISH_C], WISH_C + state.argmin(axis=1), actions), state
