import torch
from torch import nn

from maumau_env import NUM_EVENTS


class Net(nn.Module):
    history = 4

    def __init__(self, rules):
        super().__init__()
        self.see, self.embed = nn.Linear(256, 1), nn.Embedding(NUM_EVENTS, 1)
        self.choose = nn.Linear(5, 41)

    def forward(self, observations, histories):
        return self.choose(torch.cat([self.see(observations), self.embed(histories)[..., 0]], 1))
