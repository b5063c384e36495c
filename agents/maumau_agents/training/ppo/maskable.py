"""sb3-contrib's `MaskablePPO` against a named opponent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper
from torch import nn

from ...envs.sb3 import MauMauVecEnv
from ...players.agent import Floats
from ...players.networks.agent_file import AgentFile
from ...players.networks.encoding import NUM_CHOICES, REAL_ACTIONS, Encoding
from ...players.player import CHOICE, routine_actions
from ..settings import TrainSettings
from .model import Arrays, Diverged, as_device, export_layers, restore_torch, save_torch

_LOGGED = "value_loss", "approx_kl", "clip_fraction", "explained_variance"


class Encoded(VecEnvWrapper):
    """Shows the learner the game as an agent file plays it: suits relabelled, calls by rule."""

    def __init__(self, matches: MauMauVecEnv, encoding: Encoding) -> None:
        features = spaces.Box(0, np.inf, (encoding.size,), np.float32)
        super().__init__(matches, features, spaces.Discrete(NUM_CHOICES))
        self._matches, self._encoding = matches, encoding

    def reset(self) -> Floats:
        return self._encode(self._matches.reset())

    def step_async(self, actions: np.ndarray) -> None:
        if not self._masks[np.arange(len(actions)), actions].all():
            raise Diverged
        chosen = REAL_ACTIONS[self._orders, actions]
        self._matches.step_async(np.where(self._routine == CHOICE, chosen, self._routine))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self._matches.step_wait()
        return self._encode(np.asarray(observations)), rewards, dones, infos

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            return self._masks
        return super().env_method(method_name, *args, **kwargs)

    def _encode(self, observations: Floats) -> Floats:
        masks = self._matches.action_masks()
        features, self._orders = self._encoding(observations, masks)
        # In a call or a catch, PASS is the only action that the network has an output for.
        self._routine, self._masks = routine_actions(masks), features[:, :NUM_CHOICES] != 0
        return features


class MaskablePPOLearner:
    """An episode is a match. SB3 draws its own first weights, so use it under `fork_rng`."""

    def __init__(
        self, settings: TrainSettings, seed: int, opponents: Sequence[Any], agent: AgentFile
    ) -> None:
        self.settings, self._agent = settings, agent
        matches = MauMauVecEnv(settings.games, seed, opponent=opponents[0], rules=agent.rules)
        self.model = MaskablePPO(
            "MlpPolicy",
            Encoded(matches, agent.encoding),
            n_steps=settings.horizon,
            batch_size=min(settings.minibatch, settings.games * settings.horizon),
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            policy_kwargs={"net_arch": [settings.width] * settings.depth, "activation_fn": nn.ReLU},
            device=as_device(settings.device),
        )
        self.model.set_logger(Logger(None, []))

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        learning_rate, self.model.ent_coef = self.settings.schedule(progress)
        self.model.lr_schedule = lambda _: learning_rate
        steps = self.settings.games * self.settings.horizon
        self.model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        logged = self.model.logger.name_to_value
        return steps, {
            "policy_loss": float(logged["train/policy_gradient_loss"]),
            "entropy": -float(logged["train/entropy_loss"]),
            **{name: float(logged[f"train/{name}"]) for name in _LOGGED},
        }

    def agent_file(self) -> AgentFile:
        policy = self.model.policy
        layers = export_layers([*policy.mlp_extractor.policy_net, policy.action_net])
        return replace(self._agent, networks={"policy": layers})

    def save(self) -> Arrays:
        return save_torch(self.model.policy, self.model.policy.optimizer)

    def restore(self, arrays: Arrays) -> None:
        restore_torch(self.model.policy, self.model.policy.optimizer, arrays)
