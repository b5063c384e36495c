"""Whole matches for TRL: `GRPOTrainer(..., environment_factory=MauMau)`.

TRL offers each public method to the model as a tool, with its docstring. Give the data set a column
`seed`, so that the rollouts of a group play the same deal.
"""

import re

from maumau_agents import TextEnv


class MauMau:
    def __init__(self, rules="prsi", opponent="builtin:greedy", **options):
        self._env = TextEnv(rules, opponent, **options)

    def reset(self, seed=None, **row):
        text, _ = self._env.reset(seed=seed)
        self._paid, self._over = 0.0, False
        return re.sub("End each reply .*", "Make each move with the tool `play`.", text)

    def play(self, move: str) -> str:
        """Make a move in the card game.

        Args:
            move: One of the legal moves, such as 7H or DRAW.
        """
        if self._over:
            return "The match is over."
        text, reward, self._over, _, _ = self._env.step(f"Move: {move}")
        self._paid += reward
        return text

    def get_reward(self):
        while not self._over:  # Or a model that is behind would gain by falling silent.
            self.play("")
        return self._paid
