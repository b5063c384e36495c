"""sb3-contrib's `MaskablePPO` against a named opponent."""

from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper
from torch import nn

from maumau_env import as_rules

from ..._util.seeds import derive_seed
from ...envs.sb3 import MauMauVecEnv
from ...players.agent import Agent, Floats
from ...players.networks.agent_file import AgentFile
from ...players.networks.encoding import NUM_CHOICES, REAL_ACTIONS, Encoding
from ...players.routine import CHOICE, routine_actions
from ..learner import Arrays, Diverged, Figures, as_device, export_layers, restore_torch, save_torch
from ..settings import TrainSettings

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
    """Make it and use it under `fork_rng`."""

    def __init__(self, settings: TrainSettings, seed: int, opponent: Agent) -> None:
        self.settings, self.rules = settings, as_rules(settings.rules)
        self.encoding = Encoding(self.rules.num_players, settings.input_fields)
        matches = MauMauVecEnv(settings.games, seed, opponent=opponent, rules=self.rules)
        self.model = MaskablePPO(
            "MlpPolicy",
            Encoded(matches, self.encoding),
            n_steps=settings.horizon,
            batch_size=min(settings.minibatch, settings.games * settings.horizon),
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            policy_kwargs={"net_arch": [settings.width] * settings.depth, "activation_fn": nn.ReLU},
            seed=derive_seed(seed, "weights") % 2**32,
            device=as_device(settings.device),
        )
        matches.seed(seed)  # SB3 has just seeded them with its own 32 bits.
        self.model.set_logger(Logger(None, []))

    def improve(self, progress: float) -> tuple[int, Figures]:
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
        return AgentFile(
            self.rules, self.encoding.fields, {"policy": layers}, self.settings.sampled
        )

    def save(self) -> Arrays:
        return save_torch(self.model.policy, self.model.policy.optimizer)

    def restore(self, arrays: Arrays) -> None:
        restore_torch(self.model.policy, self.model.policy.optimizer, arrays)
