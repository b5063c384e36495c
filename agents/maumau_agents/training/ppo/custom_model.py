"""A user's policy in the place of our perceptron. The critic and the rest stay ours."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from maumau_env import Batch, as_rules

from ...players.agent import Floats
from ...players.generators import fork_rng
from ...players.networks.agent_file import AgentFile
from ...players.networks.custom.code import NetworkCode
from ...players.networks.custom.module import NetworkError, OwnPolicy
from ...players.networks.custom.stored import OwnAgentFile
from ...players.networks.encoding import WholeEncoding
from ..settings import TrainSettings
from .model import Networks

MAX_EVENTS = 2**29  # In one rollout, at four bytes each.
TRIAL_GAMES, TRIAL_STEPS = 13, 12


class OwnNetworks(Networks):
    def __init__(self, agent: OwnAgentFile, device: torch.device) -> None:
        super().__init__(agent, device)
        self._agent, self._halved = agent, False
        self.policy: OwnPolicy = agent.new_policy().to(device)
        self.history = self.policy.history
        if self.precision == torch.bfloat16:  # Not every layer can do with it.
            with suppress(NetworkError), self.halving(True):
                _try_out(agent.new_policy().to(device), agent, device)
                self._halved = True

    def room_for_inputs(self, features: Tensor) -> Tensor:
        width = self._agent.whole_encoding.size + self.history
        return features.new_empty((*features.shape[:2], width), dtype=torch.float32)

    def encode_inputs(self, inputs: Tensor, states: Floats, batch: Batch) -> None:
        events = batch.recall(None, self.history)
        rows, _ = self._agent.whole_encoding.rows(states, batch.action_masks, events)
        inputs.copy_(torch.from_numpy(rows))

    def logits(self, inputs: Tensor) -> Tensor:
        with self.halving(self._halved):
            logits: Tensor = self.policy(inputs)
        return logits.float()

    def agent_file(self, sampled: bool) -> AgentFile:
        others = self.perceptrons(name for name in self if name != "policy")
        return replace(self._agent, networks=others, weights=self.policy.weights(), sampled=sampled)


def own_start(
    settings: TrainSettings, code: NetworkCode, start: OwnAgentFile | None, seed: int
) -> OwnAgentFile:
    """This code with the weights of `start`, or else with fresh ones. A mistake shows now."""
    rules = as_rules(settings.rules)
    start = start or OwnAgentFile(
        rules, settings.input_fields, {}, code=code, weights={}, seed=seed
    )
    agent, policy = replace(start, rules=rules, code=code), OwnPolicy(code, rules, start.seed)
    if settings.games * settings.horizon * policy.history > MAX_EVENTS:
        raise ValueError(f"games times horizon times history must be at most {MAX_EVENTS:,}.")
    agent.code_files()
    with fork_rng(seed):  # A lazy layer draws its weights at the first call.
        _try_out(policy, agent, torch.device("cpu"))
    return agent if start.weights else replace(agent, weights=policy.weights())


def _try_out(policy: OwnPolicy, agent: OwnAgentFile, device: torch.device) -> None:
    """Play and learn once, on the first positions of some matches."""
    batch, rows = Batch(agent.rules, TRIAL_GAMES, 0, history=policy.history), []
    encoding: WholeEncoding = agent.whole_encoding
    for _ in range(TRIAL_STEPS):
        events = batch.recall(None, policy.history)
        rows.append(encoding.rows(batch.observations, batch.action_masks, events)[0])
        batch.step(batch.random_actions())
    inputs = torch.from_numpy(np.concatenate(rows)).to(device)
    with torch.no_grad():
        policy.eval()(inputs)
    logits = policy.train()(inputs)
    if not logits.requires_grad:
        raise policy.mistake("has nothing to learn: its logits depend on no parameter")
    with policy.blamed("failed in the backward pass"):
        logits.logsumexp(1).mean().backward()
    for name, parameter in policy.network.named_parameters():
        if parameter.grad is not None and not parameter.grad.isfinite().all():
            raise policy.mistake(f"has NaN or infinity in the gradient of {name}")
