"""PPO on a `Batch`, learning from every seat at once: for self-play and for best responses.

The critic sees the hidden hands and values the position for all seats, so one chain of advantages
runs through a round whoever moves. The policy sees its observation only.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..._util.seeds import derive_seed
from ...players.agent import Agent
from ...players.networks.agent_file import AgentFile
from ...players.networks.custom.stored import OwnAgentFile
from ...players.networks.encoding import REAL_ACTIONS
from ..learner import Arrays, Figures, as_device, restore_torch, save_torch
from ..settings import TrainSettings
from .custom_model import OwnNetworks
from .env import Matches
from .exploring_starts import FREE, Openings
from .model import Networks, completed
from .opponent_pool import Rivals
from .rollout import Choices, Rollout, Targets, generalised_advantages
from .soap import Soap

MAGNET_PACE = 0.02  # How far the magnet moves towards the policy in each update.


class BatchPPO:
    def __init__(
        self, settings: TrainSettings, seed: int, named: Sequence[Agent], start: AgentFile | None
    ) -> None:
        self.settings, self.device = settings, as_device(settings.device)
        self.generator = torch.Generator(self.device).manual_seed(derive_seed(seed, "choices"))
        self.rng = np.random.default_rng(derive_seed(seed, "minibatches"))
        first = completed(settings, derive_seed(seed, "weights"), start)
        self.networks = (
            OwnNetworks(first, self.device)
            if isinstance(first, OwnAgentFile)
            else Networks(first, self.device)
        )
        self.magnet = self.networks.frozen()
        self.optimiser = (
            Soap(self.networks.parameters())
            if settings.optimiser == "soap"
            else torch.optim.Adam(self.networks.parameters(), eps=1e-6, fused=True)
        )
        self.rivals = Rivals(settings, named, self.agent_file(), derive_seed(seed, "pool"))
        deals = derive_seed(seed, "training deals")
        self.matches = Matches(settings, self.rivals, deals, self.networks.history)
        self.openings = Openings(self.networks.rules, settings.games, derive_seed(seed, "openings"))

    def improve(self, progress: float) -> tuple[int, Figures]:
        settings = self.settings
        self.optimiser.param_groups[0]["lr"], entropy_bonus = settings.schedule(progress)
        self.openings.share = settings.openings * (1 - progress)
        # Past selves join at even intervals, so the pool spans the whole run.
        if not settings.league and len(self.rivals.pool) < int(progress * (settings.pool + 1)):
            self.rivals.admit(self.agent_file())
        self.networks.eval()  # A user's network may have dropout or a batch norm.
        rollout = self._roll_out()
        self.networks.train()
        logged = [
            self._descend(*minibatch, entropy_bonus)
            for _ in range(settings.epochs if rollout.free.sum() > 1 else 0)
            for minibatch in rollout.minibatches(settings.minibatch, settings.learn_share, self.rng)
        ]
        self.magnet.approach(self.networks, MAGNET_PACE)
        figures = {"explained_variance": rollout.explained_variance().item()}
        for name in logged[0] if logged else ():
            figures[name] = torch.stack([each[name] for each in logged]).mean().item()
        return len(rollout.choices), figures

    @torch.no_grad()
    def _roll_out(self) -> Rollout:
        batch, horizon, networks = self.matches.batch, self.settings.horizon, self.networks
        shape = horizon + 1, len(batch), networks.encoding.full_size
        features = torch.empty(shape, dtype=networks.precision, device=self.device)
        inputs = networks.room_for_inputs(features)
        values, movers, samples, outcomes = [], [], [], []
        for step, position in enumerate(features):
            states = batch.states()
            encoded, orders = networks.encoding(states, batch.action_masks)
            position.copy_(torch.from_numpy(encoded))
            values.append(networks.ask("critic", position))
            movers.append(batch.current_players)
            if step < horizon:  # The last position only lends its value.
                networks.encode_inputs(inputs[step], states, batch)
                samples.append(networks.sample(inputs[step], self.generator))
                chosen = REAL_ACTIONS[orders, samples[-1][0].cpu().numpy()[:, 0]]
                opening = self.openings.actions(states, batch.action_masks, movers[-1])
                paid = self.matches.step(np.where(opening == FREE, chosen, opening))
                self.openings.renew(paid.round_ended)
                outcomes.append((paid.rewards, paid.episode_ended, opening == FREE))
        seats, rewards, ended, free = (
            torch.from_numpy(np.stack(part)).to(self.device)
            for part in (movers, *zip(*outcomes, strict=True))
        )
        fading = self.settings.gae_lambda, 1 - self.settings.haste
        advantages = generalised_advantages(
            torch.stack(values), seats, rewards, ended, free, *fading
        )
        choices, log_probs = map(torch.cat, zip(*samples, strict=True))
        return Rollout(
            inputs[:-1].flatten(0, 1),
            features[:-1].flatten(0, 1),
            choices,
            log_probs,
            advantages.flatten(0, 1),
            torch.cat(values[:-1]),
            free.flatten(),
        )

    def _descend(self, batch: Choices, targets: Targets, entropy_bonus: float) -> dict[str, Tensor]:
        def mean(column: Tensor) -> Tensor:
            return (batch.weights * column).mean()

        networks, clip = self.networks, self.settings.clip
        log_probs = networks.logits(batch.inputs).log_softmax(1)
        probabilities = log_probs.softmax(1)  # `exp` is slow where it underflows.
        log_ratio = log_probs.gather(1, batch.choices) - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        surrogate = mean(torch.min(ratio * batch.advantages, clipped * batch.advantages))
        entropy = -mean((probabilities * log_probs).sum(1, keepdim=True))
        errors = networks.ask("critic", targets.features) - targets.returns
        losses = {
            "policy_loss": -surrogate - entropy_bonus * entropy,
            "value_loss": errors.square().mean() / 2,
        }
        if self.settings.magnet:  # As in magnetic mirror descent: it damps play that circles.
            gaps = log_probs - self.magnet.logits(batch.inputs).log_softmax(1)
            pull = mean((probabilities * gaps).sum(1, keepdim=True))
            losses["magnet_loss"] = self.settings.magnet * pull
        if "belief" in networks:
            hands = targets.features[:, networks.encoding.size :].float()
            guess = networks.ask("belief", targets.features)
            losses["belief_loss"] = nn.functional.binary_cross_entropy_with_logits(guess, hands)
        self.optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        nn.utils.clip_grad_norm_(networks.parameters(), 0.5, foreach=True)
        self.optimiser.step()
        figures = losses | {
            "entropy": entropy,
            "approx_kl": mean(ratio - 1 - log_ratio),
            "clip_fraction": mean(ratio != clipped),
        }
        return {name: value.detach() for name, value in figures.items()}

    def agent_file(self) -> AgentFile:
        return self.networks.agent_file(self.settings.sampled)

    def save(self) -> Arrays:
        return save_torch(self.networks, self.optimiser) | self.rivals.save()

    def restore(self, arrays: Arrays) -> None:
        restore_torch(self.networks, self.optimiser, arrays)
        self.rivals.restore(arrays)
        self.magnet = self.networks.frozen()
