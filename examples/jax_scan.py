"""A rollout under `jax.jit` and `lax.scan`. The matches stay on the CPU, behind a callback."""

import gymnasium
import jax
import jax.numpy as jnp
from jax.experimental import io_callback


def make_rollout(envs, length):
    def step_on_host(actions):
        observations, rewards, terminated, truncated, info = envs.step(actions)
        return (observations, info["action_mask"]), rewards, terminated | truncated

    @jax.jit
    def rollout(weights, position, key):
        def step(position, key):
            observations, masks = position
            logits = jnp.where(masks, observations @ weights, -jnp.inf)
            actions = jax.random.categorical(key, logits)
            shapes = position, jnp.zeros(len(actions)), jnp.zeros(len(actions), bool)
            # A pure_callback could be dropped or repeated; this one runs once, and in order.
            after, rewards, dones = io_callback(step_on_host, shapes, actions, ordered=True)
            return after, (observations, masks, actions, rewards, dones)

        return jax.lax.scan(step, position, jax.random.split(key, length))

    return rollout


if __name__ == "__main__":
    envs = gymnasium.make_vec("maumau_agents:MauMau-v0", 256, opponent="greedy")
    observations, info = envs.reset(seed=0)
    position, rollout = (observations, info["action_mask"]), make_rollout(envs, 32)
    weights = jnp.zeros((observations.shape[1], envs.single_action_space.n))  # Your policy.
    for key in jax.random.split(jax.random.key(0), 4):
        position, (*_, rewards, dones) = rollout(weights, position, key)
        print(f"{dones.sum()} matches ended; mean reward {rewards.mean():.4f}")
