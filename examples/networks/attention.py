"""The observation asks a question, and attention looks for the answer among the last events.

maumau train --out runs/attention --opponent self --network examples/networks/attention.py
"""

import torch
from torch import nn

from maumau_env import NUM_ACTIONS, NUM_EVENTS, OBSERVATION_SIZE


class Attentive(nn.Module):
    history = 32

    def __init__(self, rules, width=192, memory=32):
        super().__init__()
        self.see = nn.Sequential(nn.Linear(OBSERVATION_SIZE, width), nn.ReLU())
        self.ask = nn.Linear(width, memory)
        self.embed = nn.Embedding(NUM_EVENTS, memory)
        self.ages = nn.Parameter(torch.randn(self.history, memory))
        self.attend = nn.MultiheadAttention(memory, num_heads=2, batch_first=True)
        self.choose = nn.Sequential(
            nn.Linear(width + memory, width), nn.ReLU(), nn.Linear(width, NUM_ACTIONS)
        )

    def forward(self, observations, histories):
        now, events = self.see(observations), self.embed(histories) + self.ages
        # A history is never all padding, since a round begins with the deal.
        found, _ = self.attend(self.ask(now)[:, None], events, events, histories == 0)
        return self.choose(torch.cat([now, found[:, 0]], dim=1))
