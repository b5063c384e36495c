"""What the library examples share: their flags, and the measurement before and after training."""

import argparse

import torch

from maumau_agents import evaluate


def parse_flags(description, steps):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=steps, help="environment steps to train for")
    parser.add_argument("--matches", type=int, default=2000, help="matches for each win rate")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    torch.manual_seed(flags.seed)
    return flags


class BestMove:
    """An agent made of a function that scores the actions: it plays the best legal one."""

    def __init__(self, logits):
        self.logits = logits

    @torch.no_grad()
    def act(self, observations, action_masks):
        logits = self.logits(torch.from_numpy(observations))
        return logits.masked_fill(torch.from_numpy(action_masks == 0), -torch.inf).argmax(1).numpy()


def report(when, agent, flags):
    """Print win rates from both seats, on deals that training never sees."""
    for result in evaluate([agent], ["random", "greedy"], matches=flags.matches, seed=flags.seed):
        low, high = result.ci95
        print(
            f"{when}: won {result.win_rate:.1%} of {result.matches} matches "
            f"against {result.opponent} (95% interval {low:.1%} to {high:.1%})"
        )
