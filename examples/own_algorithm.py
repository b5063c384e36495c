"""A whole algorithm of your own on the benchmark: self-play PPO, from nothing to a figure.

One network plays every seat and learns from them all. Only `main` knows of the benchmark.
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from maumau_agents import PlayLoop, RunWriter, benchmark, canonicalize, seat_returns
from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, Batch

GAMES, HORIZON, MINIBATCH, REPORTS = 1024, 16, 1024, 10
LEARNING_RATE, LAMBDA, CLIP, ENTROPY_BONUS = 2e-3, 0.8, 0.2, 0.03


class Network(nn.Module):
    """It sees and chooses with relabelled suits. `act` and `probabilities` make it an agent."""

    def __init__(self, width=128):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(OBSERVATION_SIZE, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, NUM_ACTIONS), nn.Linear(width, 1)

    def forward(self, observations, masks):
        hidden = self.body(torch.as_tensor(observations))
        logits = self.policy(hidden).masked_fill(torch.as_tensor(masks) == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.value(hidden).squeeze(1)

    @torch.no_grad()
    def probabilities(self, observations, action_masks):
        seen, masks, real_actions = canonicalize(observations, action_masks)
        chances = np.zeros(masks.shape)
        np.put_along_axis(chances, real_actions, self(seen, masks)[0].probs.numpy(), axis=1)
        return chances

    def act(self, observations, action_masks):
        chances = torch.as_tensor(self.probabilities(observations, action_masks))
        return torch.multinomial(chances, 1).numpy()[:, 0]


@torch.no_grad()
def collect(network, loop):
    """A choice in each game, `HORIZON` times over. An episode is a round."""
    batch, samples, values, seats, rewards, ended = loop.batch, [], [], [], [], []
    for step in range(HORIZON + 1):
        seen, masks, real_actions = canonicalize(batch.observations, batch.action_masks)
        choices, value = network(seen, masks)
        values.append(value.numpy())
        seats.append(batch.current_players.copy())
        if step == HORIZON:  # The last position only lends its value.
            break
        chosen = choices.sample()
        outcome = loop.step(real_actions[np.arange(GAMES), chosen.numpy()])
        samples.append((seen, masks, chosen.numpy(), choices.log_prob(chosen).numpy()))
        rewards.append(outcome.rewards.copy())
        ended.append(outcome.round_ended.copy())
    targets = seat_returns(*map(np.array, (rewards, values, seats, ended)), gae_lambda=LAMBDA)
    columns = *zip(*samples, strict=True), *targets
    return [torch.as_tensor(np.concatenate(column)) for column in columns]


def learn(network, optimizer, seen, masks, chosen, old_log_probs, returns, advantages):
    advantages = (advantages - advantages.mean()) / advantages.std()
    for rows in torch.randperm(len(seen)).split(MINIBATCH):
        choices, values = network(seen[rows], masks[rows])
        ratio = (choices.log_prob(chosen[rows]) - old_log_probs[rows]).exp()
        clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
        gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
        loss = (values - returns[rows]).square() - gain - ENTROPY_BONUS * choices.entropy()
        optimizer.zero_grad()
        loss.mean().backward()
        optimizer.step()


def train(rules, budget, seed):
    """Yields the steps so far and the network, `REPORTS` times."""
    torch.manual_seed(seed)
    network, updates = Network(), budget // (GAMES * HORIZON)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)
    loop = PlayLoop(Batch(rules, GAMES, seed=seed, reward="points"), skip="routine")
    loop.run()
    for update in range(1, updates + 1):
        learn(network, optimizer, *collect(network, loop))
        schedule.step()
        if update * REPORTS % updates < REPORTS:
            yield update * GAMES * HORIZON, network


def main(task="duel", seeds=5):
    for seed in range(seeds):
        run = RunWriter(f"runs/mine/seed-{seed}", task, seed)
        for steps, network in train(run.rules, run.steps, seed):
            run.report(steps, network)
        run.finish(steps, network)
    Path("curves.pdf").write_bytes(benchmark("runs/mine").curves("pdf"))


if __name__ == "__main__":
    main()
