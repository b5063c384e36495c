"""Clone a player from a data set: learn to make the moves that it made. See docs/datasets.md."""

import argparse

import numpy as np
import pyarrow.dataset as ds
import torch

from maumau_agents import evaluate
from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE

MINIBATCH = 256


class Clone(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(OBSERVATION_SIZE, 128),
            torch.nn.ReLU(),
            torch.nn.Linear(128, NUM_ACTIONS),
        )

    def forward(self, observations, masks):
        return self.layers(observations).masked_fill(masks == 0, -1e9)

    @torch.no_grad()
    def act(self, observations, action_masks):
        return self(torch.tensor(observations), torch.tensor(action_masks)).argmax(1).numpy()


def minibatches(folder):
    """Some thousand rows are in memory at a time. The random moves are not the player's own."""
    columns = ["observation", "mask", "action"]
    for rows in ds.dataset(folder).to_batches(columns, ~ds.field("explored"), fragment_readahead=1):
        seen, masks, actions = (
            torch.tensor(np.stack(rows[name].to_numpy(zero_copy_only=False))) for name in columns
        )
        for picked in torch.randperm(len(actions)).split(MINIBATCH):
            yield seen[picked], masks[picked], actions[picked]


def learn(folder, epochs):
    clone = Clone()
    optimizer = torch.optim.Adam(clone.parameters(), lr=3e-3)
    for epoch in range(1, epochs + 1):
        losses = []
        for seen, masks, actions in minibatches(folder):
            loss = torch.nn.functional.cross_entropy(clone(seen, masks), actions)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"Epoch {epoch}: loss {np.mean(losses):.3f}")
    return clone


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a data set of the standard game for two")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--matches", type=int, default=4000, help="against greedy, afterwards")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    (result,) = evaluate([learn(arguments.folder, arguments.epochs)], matches=arguments.matches)
    low, high = result.ci95
    print(f"Won {result.win_rate:.1%} of {result.matches:,} matches ({low:.1%} to {high:.1%}).")
