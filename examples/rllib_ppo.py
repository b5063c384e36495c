"""Self-play PPO with RLlib, through its PettingZoo wrapper.

This runs RLlib's env runner and learner in one process and never starts Ray, whose start asks the
cloud providers' metadata addresses whatever its settings. docs/integrations.md says how to hand
`make_config()` to a Ray cluster.
"""

import os

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # Or any call that needs Ray would start it, unasked.

from harness import BestMove, parse_flags, report
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, maumau_v0


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's own masking module reads the key "observations"; PettingZoo's is "observation"."""

    def setup(self):
        self.policy, self.value = (
            nn.Sequential(nn.Linear(OBSERVATION_SIZE, 128), nn.ReLU(), nn.Linear(128, outputs))
            for outputs in (NUM_ACTIONS, 1)
        )

    def _forward(self, batch, **_):
        seen = batch[Columns.OBS]
        logits = self.policy(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.value(batch[Columns.OBS]["observation"]).squeeze(-1)


def make_config(seed=None):
    """One module plays both seats."""
    register_env("maumau", lambda options: PettingZooEnv(maumau_v0.env(**options)))
    return (
        PPOConfig()
        .environment(
            "maumau",
            env_config={"reward": "points", "on_illegal": "raise"},
            disable_env_checking=True,  # The check plays a random action, and ignores the mask.
        )
        .multi_agent(policies={"player"}, policy_mapping_fn=lambda *_, **__: "player")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
        .training(lr=1e-3, gamma=0.95, lambda_=0.8, entropy_coeff=0.01, use_kl_loss=False)
        .training(train_batch_size_per_learner=4096, minibatch_size=512, num_epochs=4)
        .debugging(seed=seed)
    )


def main():
    flags = parse_flags(__doc__, steps=300_000)
    config = make_config(flags.seed)
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())
    runner.module.set_state(learner.module.get_state())
    player = BestMove(runner.module["player"].policy)

    report("before", player, flags)
    for steps in range(0, flags.steps, config.total_train_batch_size):
        episodes = runner.sample(num_timesteps=config.total_train_batch_size)
        runner.get_metrics()  # Until this is called, the runner keeps every finished episode.
        learner.update(
            episodes=episodes,
            num_epochs=config.num_epochs,
            minibatch_size=config.minibatch_size,
            shuffle_batch_per_epoch=True,
        )
        runner.module.set_state(learner.module.get_state())
        print(f"{steps + config.total_train_batch_size} steps", flush=True)
    report("after", player, flags)


if __name__ == "__main__":
    main()
