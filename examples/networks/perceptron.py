"""The built-in policy, written as a network of your own. Copy it and change it.

maumau train --out runs/mlp --opponent self --network examples/networks/perceptron.py
"""

from torch import nn

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE


class Perceptron(nn.Module):
    def __init__(self, rules, width=192):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(OBSERVATION_SIZE, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, NUM_ACTIONS),
        )
        # With a small last layer, all moves are equally likely at first.
        for layer, gain in zip(self.layers[::2], (2**0.5, 2**0.5, 0.01), strict=True):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, observations):
        return self.layers(observations)
