"""Proximal policy optimisation (Schulman et al., 2017) on a `Batch`, from every seat at once.

Each update collects a rollout, estimates its advantages by GAE (Schulman et al., 2016), and then
descends the clipped objective in minibatches.

The critic sees the hidden hands and values the position for all seats, so one chain of advantages
runs through an episode whoever moves. The policy sees its observation only.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..._util.seeds import derive_seed
from ...players.networks.agent_file import AgentFile
from ...players.networks.encoding import REAL_ACTIONS
from ..returns import seat_returns
from ..settings import TrainSettings
from .env import FREE, OpponentPool, SelfPlayEnv
from .lookahead import CANDIDATES, MoveTrials
from .model import ActorCritic, Arrays, Diverged, ema_update, new_actor, restore_torch, save_torch
from .soap import Soap

MAX_GRAD_NORM = 0.5
MAGNET_RATE = 0.02  # How far the magnet moves towards the policy in each update.
PRIORITY_FLOOR = 0.25  # Of the mean priority. It bounds the weight of a rarely drawn step.


class Rollout(NamedTuple):
    """Each has the shape (steps, games, ...). Seats count from the mover, but for the rewards.

    All but the first two are on the CPU, since every question to a GPU is a wait.
    """

    inputs: Tensor  # For the policy.
    features: Tensor  # For the critic.
    values: Tensor  # For each seat. These, the movers and the opponents have one step more.
    movers: Tensor
    opponents: Tensor
    actions: Tensor  # The one that was drawn, and then the candidates of a look ahead.
    log_probs: Tensor
    rewards: Tensor
    dones: Tensor
    on_policy: Tensor  # False where an exploring start made the move.
    leads: Tensor  # Of those candidates.


class Minibatch(NamedTuple):
    """The policy and the critic each have rows of their own."""

    inputs: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    weights: Tensor  # Importance weights, which undo the priorities.
    features: Tensor
    opponents: Tensor
    returns: Tensor


class PPO:
    def __init__(
        self, settings: TrainSettings, seed: int, opponents: Sequence[Any], agent: AgentFile
    ) -> None:
        self.settings = settings
        self.pool = OpponentPool(settings, opponents, agent, derive_seed(seed, "pool"))
        others = len(self.pool.agents) if settings.self_play else 0
        self.model = ActorCritic(agent, settings.device, others)
        self.generator = torch.Generator().manual_seed(derive_seed(seed, "choices"))
        self.rng = np.random.default_rng(derive_seed(seed, "minibatches"))
        self.optimiser = (
            Soap(self.model.parameters())
            if settings.optimiser == "soap"
            else torch.optim.Adam(self.model.parameters(), eps=1e-6, fused=True)
        )
        self.magnet = new_actor(agent, self.model.device)
        self.env = SelfPlayEnv(settings, self.pool, seed, self.model.actor.history)
        self.trials = MoveTrials(settings, self.env, self.model) if settings.lookahead else None
        # Fresh pages are slow. So each rollout overwrites the last, and glibc, once it has been
        # given back a block of this size, keeps smaller ones for reuse.
        np.empty(30 * 2**20, np.uint8)
        shape = settings.horizon + 1, settings.games, self.model.encoding.full_size
        self._features = torch.empty(shape, dtype=self.model.precision, device=self.model.device)
        self._inputs = self.model.actor.new_inputs(self._features)

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        settings = self.settings
        self.optimiser.param_groups[0]["lr"], entropy_bonus = settings.schedule(progress)
        self.env.starts.share = settings.openings * (1 - progress)
        self.pool.admit_when_due(self.agent_file, progress)

        rollout = self.collect_rollout()
        returns, advantages = self.estimate(rollout)
        logged = [
            self._train_minibatch(minibatch, entropy_bonus)
            for _ in range(settings.epochs)
            for minibatch in self.minibatches(rollout, advantages, returns)
        ]
        ema_update(self.magnet.module, self.model.actor.module, MAGNET_RATE)

        errors, targets = advantages[rollout.on_policy][:, 0], returns[rollout.on_policy][:, 0]
        metrics = {"explained_variance": (1 - errors.var() / targets.var()).item()}
        if logged:
            means = torch.stack([torch.stack([*step.values()]) for step in logged]).mean(0)
            metrics |= zip(logged[0], means.tolist(), strict=True)
        return settings.games * settings.horizon, metrics

    @torch.no_grad()
    def collect_rollout(self) -> Rollout:
        env, batch, horizon, model = self.env, self.env.batch, self.settings.horizon, self.model
        model.eval()  # A custom network may have dropout or a batch norm.
        features, inputs, positions, steps = self._features, self._inputs, [], []
        for step in range(horizon + 1):
            states, opponents = batch.states(), torch.from_numpy(env.opponents)
            encoded, suit_orders = model.encoding(states, batch.action_masks)
            features[step].copy_(torch.from_numpy(encoded))
            values = model.value(features[step], opponents.to(model.device))
            positions.append((values, torch.from_numpy(batch.current_players), opponents))
            if step == horizon:  # The last position only lends its value.
                break
            model.actor.encode(inputs[step], states, batch)
            actions, chances = self._sample(inputs[step], torch.from_numpy(encoded))
            moves = REAL_ACTIONS[suit_orders[:, np.newaxis], actions.numpy()]
            scripted, leads = env.starts.actions(states, batch), chances[:, 1:].numpy()
            if self.trials:
                leads = self.trials.leads(moves[:, 1:], leads, scripted == FREE)
            rewards, dones = env.step(np.where(scripted == FREE, moves[:, 0], scripted))
            results = map(torch.from_numpy, (rewards, dones, scripted == FREE, leads))
            steps.append((actions, chances.clamp(1e-30).log(), *results))
        columns = *zip(*positions, strict=True), *zip(*steps, strict=True)
        return Rollout(inputs[:-1], features[:-1], *(torch.stack(c).cpu() for c in columns))

    def _sample(self, inputs: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """On the CPU: a GPU's running sum may step at a zero, and so draw an illegal action."""
        probabilities = self.model.actor.logits(inputs).softmax(1).cpu()
        sums = probabilities.cumsum(1)
        uniforms = 1 - torch.rand(len(sums), 1, generator=self.generator)
        actions = torch.searchsorted(sums, uniforms * sums[:, -1:])
        if sums[:, -1].isnan().any() or not masks.gather(1, actions).all():
            raise Diverged
        if self.trials:
            actions = torch.hstack([actions, probabilities.topk(CANDIDATES).indices])
        return actions, probabilities.gather(1, actions)

    def estimate(self, rollout: Rollout) -> tuple[Tensor, ...]:
        """Each step's return and advantage for every seat, counted from the mover."""
        columns = rollout.rewards, rollout.values, rollout.movers, rollout.dones, rollout.on_policy
        rewards, values, movers, dones, on_policy = (column.numpy() for column in columns)
        gamma, gae_lambda = 1 - self.settings.haste, self.settings.gae_lambda
        both = seat_returns(rewards, values, movers, dones, gamma, gae_lambda, on_policy)
        return tuple(map(torch.from_numpy, both))

    def minibatches(
        self, rollout: Rollout, advantages: Tensor, returns: Tensor
    ) -> Iterator[Minibatch]:
        """One epoch, over `learn_share` of the steps.

        A choice that was certain, or made no difference, teaches the policy nothing, and long
        rounds are full of those. So a share below 1 draws its steps by the size of their gradient.
        """
        on_policy, share = rollout.on_policy.flatten(), self.settings.learn_share
        if on_policy.sum() < 2:
            return
        own = advantages.flatten(0, 1)[:, :1]
        actions, log_probs = rollout.actions.flatten(0, 1), rollout.log_probs.flatten(0, 1)
        leads, spread = rollout.leads.flatten(0, 1), own[on_policy].std() + 1e-8
        # Where the move that was drawn was also tried, the look ahead says it with less noise.
        tried = ((actions[:, 1:] == actions[:, :1]) & ~leads.isnan()).any(1, keepdim=True)
        own = torch.hstack([(own - own[on_policy].mean()) * ~tried, leads.nan_to_num()]) / spread
        priorities = evenly = on_policy[:, None].float()
        if share < 1:
            gradients = (own.abs() * (1 - log_probs.exp())).sum(1, keepdim=True).clamp(0, 2)
            priorities = evenly * (gradients + PRIORITY_FLOOR * gradients[on_policy].mean() + 1e-6)
        weights = priorities[on_policy].mean() / priorities
        actor = rollout.inputs.flatten(0, 1), actions, log_probs, own, weights
        critic = rollout.features, rollout.opponents[:-1], returns
        device = self.model.device
        of_actor = [column.to(device) for column in actor]
        of_critic = [column.flatten(0, 1).to(device) for column in critic]
        count, size = max(int(share * len(own)), 2), self.settings.minibatch
        actor_rows, critic_rows = self._draw(priorities, count), self._draw(evenly, count)
        for start in range(0, count - 1, size):  # No last one of one row, which a batch norm fails.
            rows = slice(start, start + size)
            yield Minibatch(
                *(column.index_select(0, actor_rows[rows]) for column in of_actor),
                *(column.index_select(0, critic_rows[rows]) for column in of_critic),
            )

    def _draw(self, priorities: Tensor, count: int) -> Tensor:
        """Systematic sampling: in proportion, and with no more repeats than that takes."""
        sums = priorities.numpy().cumsum(dtype=np.float64)
        points = (np.arange(count) + self.rng.uniform(0.001, 0.999)) * (sums[-1] / count)
        rows = self.rng.permutation(sums.searchsorted(points))
        return torch.from_numpy(rows).to(self.model.device)

    def _train_minibatch(self, batch: Minibatch, entropy_bonus: float) -> dict[str, Tensor]:
        def mean(column: Tensor) -> Tensor:
            return (batch.weights * column).mean()

        model, clip = self.model.train(), self.settings.clip
        log_probs = model.actor.logits(batch.inputs).log_softmax(1)
        probabilities = log_probs.softmax(1)  # `exp` is slow where it underflows.
        log_ratio = log_probs.gather(1, batch.actions) - batch.log_probs
        ratio = log_ratio.clamp(max=20).exp()  # A candidate may have had no chance at all.
        clipped = ratio.clamp(1 - clip, 1 + clip)
        gains = torch.min(ratio * batch.advantages, clipped * batch.advantages)
        surrogate = mean(gains.sum(1, keepdim=True))
        entropy = -mean((probabilities * log_probs).sum(1, keepdim=True))
        values = model.value(batch.features, batch.opponents)
        losses = {
            "policy_loss": -surrogate - entropy_bonus * entropy,
            "value_loss": (values - batch.returns).square().mean() / 2,
        }
        if self.settings.magnet:  # Magnetic mirror descent (Sokota et al., 2023) damps circling.
            with torch.no_grad():
                magnet = self.magnet.logits(batch.inputs).log_softmax(1)
            kl = mean((probabilities * (log_probs - magnet)).sum(1, keepdim=True))
            losses["magnet_loss"] = self.settings.magnet * kl
        if "belief" in model:
            losses["belief_loss"] = model.belief_loss(batch.features)

        self.optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        nn.utils.clip_grad_norm_(model.parameters(), MAX_GRAD_NORM)
        self.optimiser.step()
        metrics = losses | {
            "entropy": entropy,
            "approx_kl": mean((ratio - 1 - log_ratio)[:, :1]),
            "clip_fraction": mean((ratio != clipped)[:, :1]),
        }
        return {name: value.detach() for name, value in metrics.items()}

    def agent_file(self) -> AgentFile:
        return self.model.agent_file()

    def save(self) -> Arrays:
        return save_torch(self.model, self.optimiser) | self.pool.save()

    def restore(self, arrays: Arrays) -> None:
        restore_torch(self.model, self.optimiser, arrays)
        self.pool.restore(arrays)
        self.magnet = new_actor(self.agent_file(), self.model.device)
