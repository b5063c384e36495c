"""Train sb3-contrib's MaskablePPO against `greedy`."""

from harness import BestMove, parse_flags, report
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback

from maumau_agents import make_vec_env


def main():
    flags = parse_flags(__doc__, steps=3_000_000)
    model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(512, opponent="greedy"),
        learning_rate=lambda remaining: 2e-3 * max(remaining, 0.02),
        n_steps=32,
        batch_size=1024,
        n_epochs=1,
        gamma=0.95,
        gae_lambda=0.8,
        ent_coef=0.02,
        policy_kwargs={"net_arch": [128, 128]},
        seed=flags.seed,
        device="cpu",
    )
    # Not SB3's own EvalCallback, which ignores the masks and so forfeits every match.
    progress = MaskableEvalCallback(
        make_vec_env(200, opponent="greedy", seed=flags.seed + 1),
        n_eval_episodes=200,
        eval_freq=max(flags.steps // (5 * model.n_envs), 32),
    )
    policy = model.policy
    player = BestMove(lambda seen: policy.action_net(policy.mlp_extractor.forward_actor(seen)))
    report("before", player, flags)
    model.learn(flags.steps, callback=progress)
    report("after", player, flags)


if __name__ == "__main__":
    main()
