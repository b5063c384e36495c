"""Self-play PPO on a Batch, in one file. One network plays every seat and learns from them all."""

import argparse
import math

import torch
from torch import nn
from torch.distributions import Categorical

from maumau_agents import evaluate
from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, Batch, Rules

GAMES, HORIZON, MINIBATCH = 1024, 32, 1024
LEARNING_RATE, LAMBDA, CLIP, ENTROPY_BONUS = 2e-3, 0.8, 0.2, 0.03


class Network(nn.Module):
    def __init__(self, width=128):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(OBSERVATION_SIZE, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, NUM_ACTIONS), nn.Linear(width, 1)

    def forward(self, observations, masks):
        hidden = self.body(observations)
        logits = self.policy(hidden).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.value(hidden).squeeze(1)

    @torch.no_grad()
    def act(self, observations, action_masks):
        """This method makes the network an agent, for `evaluate` or as an opponent."""
        choices, _ = self(torch.from_numpy(observations), torch.from_numpy(action_masks))
        return choices.mode.numpy()


@torch.no_grad()
def collect(network, batch):
    """Play on, and return each real choice with what its seat then earned in that round."""
    steps = []
    for _ in range(HORIZON):
        masks, seats = torch.tensor(batch.action_masks), torch.tensor(batch.current_players)
        rows = (masks.sum(1) > 1).nonzero().squeeze(1)  # A forced move needs no network.
        seen = torch.from_numpy(batch.observations)[rows]  # A copy: the next step rewrites them.
        choices, values = network(seen, masks[rows])
        chosen = choices.sample()
        actions = masks.argmax(1).index_put((rows,), chosen)
        rewards, _ = batch.step(actions.numpy())
        sample = seen, masks[rows], chosen, choices.log_prob(chosen), values
        ended = torch.tensor(batch.round_ended)
        steps.append((sample, rows, seats[rows], torch.tensor(rewards), ended))

    # Going backwards, `ahead` is each seat's lambda-return: NaN until something is known of it.
    ahead, samples = torch.full((len(batch), batch.rules.num_players), torch.nan), []
    for sample, rows, seats, rewards, ended in reversed(steps):
        ahead[ended] = rewards[ended]  # Every seat is paid, whoever made the last move.
        returns, values = ahead[rows, seats], sample[-1]
        known = ~returns.isnan()
        ahead[rows, seats] = torch.where(known, torch.lerp(values, returns, LAMBDA), values)
        samples.append([column[known] for column in (*sample, returns)])
    return [torch.cat(column) for column in zip(*samples, strict=True)]


def learn(network, optimizer, samples):
    seen, masks, chosen, old_log_probs, old_values, returns = samples
    advantages = returns - old_values
    advantages = (advantages - advantages.mean()) / advantages.std()
    for rows in torch.randperm(len(seen)).tensor_split(math.ceil(len(seen) / MINIBATCH)):
        choices, values = network(seen[rows], masks[rows])
        ratio = (choices.log_prob(chosen[rows]) - old_log_probs[rows]).exp()
        clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
        gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
        loss = (values - returns[rows]).square() - gain - ENTROPY_BONUS * choices.entropy()
        optimizer.zero_grad()
        loss.mean().backward()
        optimizer.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000_000, help="moves, of all seats")
    parser.add_argument("--matches", type=int, default=2000)
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()

    torch.manual_seed(flags.seed)
    rules, network = Rules(num_players=flags.players), Network()
    batch = Batch(rules, GAMES, seed=flags.seed, reward="points")
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    updates = math.ceil(flags.steps / (GAMES * HORIZON))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)

    def measure(when):
        for r in evaluate([network], ["random", "greedy"], rules, flags.matches, flags.seed):
            interval = "95% interval {:.1%} to {:.1%}".format(*r.ci95)
            score = f"won {r.win_rate:.1%} of {r.matches} matches"
            print(f"{when}: {score} against {r.opponent} ({interval})")

    measure("before")
    for update in range(1, updates + 1):
        learn(network, optimizer, collect(network, batch))
        schedule.step()
        if update % 50 == 0:
            print(f"update {update} of {updates}", flush=True)
    measure("after")


if __name__ == "__main__":
    main()
