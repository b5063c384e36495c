"""The perceptron, and a GRU that reads the last events of the round for it.

maumau train --out runs/gru --opponent self --network examples/networks/gru.py
"""

import torch
from torch import nn

from maumau_env import NUM_ACTIONS, NUM_EVENTS, OBSERVATION_SIZE


class Recurrent(nn.Module):
    history = 8

    def __init__(self, rules, width=192, memory=16):
        super().__init__()
        self.embed = nn.Embedding(NUM_EVENTS, memory, padding_idx=0)
        self.gru = nn.GRU(memory, memory, batch_first=True)
        self.layers = nn.Sequential(
            nn.Linear(OBSERVATION_SIZE + memory, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, width),
            nn.ReLU(inplace=True),
            nn.Linear(width, NUM_ACTIONS),
        )
        for layer, gain in zip(self.layers[::2], (2**0.5, 2**0.5, 0.01), strict=True):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, observations, histories):
        _, last = self.gru(self.embed(histories))
        return self.layers(torch.cat([observations, last[0]], dim=1))
