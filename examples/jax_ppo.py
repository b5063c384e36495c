"""Self-play PPO for two players as one jitted program, mapped over seeds."""

import argparse
import math
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from maumau_agents import evaluate
from maumau_env import DRAW, NUM_ACTIONS, NUM_CARDS, OBSERVATION_FIELDS
from maumau_env.jax import make

GAMES, HORIZON, MINIBATCH, WIDTH = 256, 32, 512, 32
LEARNING_RATE, LAMBDA, CLIP, ENTROPY_BONUS = 5e-3, 0.8, 0.2, 0.03
WEIGHTS = Path("runs/jax_ppo.npz")

env = make(auto_reset=True, reward="points")


def features(observation, mask):
    """A row for each suit, and a vector of all that has no suit."""
    seen = {name: observation[where] for name, where in OBSERVATION_FIELDS.items()}
    cards = [seen["hand"], seen["discard"], seen["held"], mask[:NUM_CARDS]]
    suits = [seen["suit"], seen["declined_suits"][4:8], seen["last_wish"][4:8]]
    by_suit = jnp.column_stack([*(each.reshape(4, 8) for each in cards), *suits])
    table = [seen["top_card"].reshape(4, 8).sum(0), seen["phase"], seen["short_hands"][:6]]
    table += [6 * seen["hand_sizes"][:2], 16 * seen["debt"], seen["stock_size"]]
    return by_suit, jnp.concatenate([*table, seen["mau"][:2], seen["mau_mau"][:2], mask[DRAW:]])


def network(layer, by_suit, table):
    """The suits are alike, so they share their weights. Returns 9 numbers for each, and 5 more."""
    suits = jax.nn.relu(layer("suit", by_suit, WIDTH) + layer("table", table, WIDTH))
    whole = jax.nn.relu(layer("whole", jnp.append(suits.mean(0), table), 2 * WIDTH))
    whole = jax.nn.relu(layer("context", whole, 2 * WIDTH))
    suits = jax.nn.relu(layer("again", suits, WIDTH) + layer("informed", whole, WIDTH))
    return layer("suit_out", suits, 9), layer("whole_out", whole, NUM_ACTIONS - DRAW)


def dense(weights, prefix, name, inputs, size):
    return inputs @ weights[f"{prefix}_{name}"] + weights[f"{prefix}_{name}_bias"]


def policy(weights, observation, mask, layer=dense):
    """Each action's log-probability, from what the mover sees."""
    by_suit, others = network(partial(layer, weights, "actor"), *features(observation, mask))
    logits = jnp.concatenate([by_suit[:, :8].ravel(), by_suit[:, 8], others])
    return jax.nn.log_softmax(jnp.where(mask, logits, -1e9))


def value(weights, observation, mask, other_hand, layer=dense):
    """What the round is worth to the mover. The critic never plays, so it may see both hands."""
    by_suit, table = features(observation, mask)
    by_suit = jnp.column_stack([by_suit, other_hand.reshape(4, 8)])
    return 0.2 * network(partial(layer, weights, "critic"), by_suit, table)[1][0]


def critic_inputs(state):
    other_hand = env.observe(state, 1 - state.current_player)[OBSERVATION_FIELDS["hand"]]
    return state.observation, state.legal_action_mask, other_hand


def new_weights(seed):
    """Makes each layer's weights as the networks first ask for them."""
    weights, rng = {}, np.random.default_rng(seed)

    def new_layer(weights, prefix, name, inputs, size):
        scale = (0.1 if name.endswith("out") else 1.4) / math.sqrt(inputs.shape[-1])
        weights[f"{prefix}_{name}"] = rng.normal(0, scale, (inputs.shape[-1], size)).astype("f4")
        weights[f"{prefix}_{name}_bias"] = np.zeros(size, np.float32)
        return dense(weights, prefix, name, inputs, size)

    def run_both():
        inputs = critic_inputs(env.from_seed(0))
        return policy(weights, *inputs[:2], new_layer), value(weights, *inputs, new_layer)

    jax.eval_shape(run_both)
    return weights


def collect(weights, state, key):
    """Play one match on, and return its moves with their advantages and returns."""

    def step(state, key):
        inputs = critic_inputs(state)
        log_probs = policy(weights, *inputs[:2])
        action = jax.random.categorical(key, log_probs)
        after = env.step(state, action)
        # A seat often moves twice, so the sign follows from the mover and not from the step.
        sign = 1 - 2 * state.current_player
        sample = inputs, action, log_probs[action]
        return after, (sample, sign, sign * value(weights, *inputs), after.rewards[0])

    def look_back(ahead, step):
        """Seat 0's lambda-return. Each round is an episode, and only its end pays."""
        estimate, reward = step
        earned = jnp.where(reward != 0, reward, ahead)
        return LAMBDA * earned + (1 - LAMBDA) * estimate, earned

    state, (samples, signs, values, rewards) = jax.lax.scan(
        step, state, jax.random.split(key, HORIZON)
    )
    last = (1 - 2 * state.current_player) * value(weights, *critic_inputs(state))
    _, returns = jax.lax.scan(look_back, last, (values, rewards), reverse=True)
    return state, (*samples, signs * (returns - values), signs * returns)


def loss(weights, inputs, actions, old_log_probs, advantages, returns):
    log_probs = jax.vmap(partial(policy, weights))(*inputs[:2])
    values = jax.vmap(partial(value, weights))(*inputs)
    advantages = advantages / advantages.std()
    ratios = jnp.exp((log_probs * jax.nn.one_hot(actions, NUM_ACTIONS)).sum(1) - old_log_probs)
    gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropies = -(jnp.exp(log_probs) * log_probs).sum(1)
    return ((values - returns) ** 2 - gains - ENTROPY_BONUS * entropies).mean()


def train(weights, key, updates):
    """A whole run of one seed."""
    minibatches = GAMES * HORIZON // MINIBATCH
    optimizer = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, updates * minibatches))

    def learn(learner, minibatch):
        weights, moments = learner
        changes, moments = optimizer.update(jax.grad(loss)(weights, *minibatch), moments)
        return (optax.apply_updates(weights, changes), moments), None

    def update(carry, number):
        learner, states = carry
        keys = jax.random.split(jax.random.fold_in(playing, number), GAMES)
        states, samples = jax.vmap(partial(collect, learner[0]))(states, keys)
        samples = jax.tree.map(lambda x: x.reshape(minibatches, MINIBATCH, *x.shape[2:]), samples)
        report = partial(jax.debug.print, "update {} of {}", number, updates)
        jax.lax.cond(number % 50 == 0, report, lambda: None)
        return (jax.lax.scan(learn, learner, samples)[0], states), None

    dealing, playing = jax.random.split(key)
    start = (weights, optimizer.init(weights)), jax.vmap(env.init)(jax.random.split(dealing, GAMES))
    ((weights, _), _), _ = jax.lax.scan(update, start, jnp.arange(updates))
    return weights


policies = jax.jit(jax.vmap(policy, (None, 0, 0)))


class BestMove:
    """The policy as an agent, for `evaluate`."""

    def __init__(self, weights):
        self.weights = jax.device_put(weights)

    def act(self, observations, action_masks):
        # Each new shape is compiled anew, so the rows are repeated up to a power of 8.
        count = len(observations)
        rows = np.arange(8 ** math.ceil(math.log(count + 1, 8))) % count
        log_probs = policies(self.weights, observations[rows], action_masks[rows] != 0)
        return np.asarray(log_probs)[:count].argmax(axis=1)


def print_wins(name, rate, matches, opponent, low, high):
    interval = f"95% interval {low:.1%} to {high:.1%}"
    print(f"{name}: won {rate:.1%} of {matches} matches against {opponent} ({interval})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000, help="moves, for each seed")
    parser.add_argument("--seeds", type=int, default=3, help="how many runs")
    parser.add_argument("--against", default="greedy", help="whom they are measured against")
    parser.add_argument("--matches", type=int, default=2000, help="matches for each win rate")
    flags = parser.parse_args()

    seeds, updates = range(flags.seeds), math.ceil(flags.steps / (GAMES * HORIZON))
    weights = jax.tree.map(lambda *each: np.stack(each), *map(new_weights, seeds))
    keys = jax.vmap(jax.random.key)(np.array(seeds))
    trained = jax.device_get(jax.jit(jax.vmap(partial(train, updates=updates)))(weights, keys))
    runs = [{name: array[seed] for name, array in trained.items()} for seed in seeds]
    WEIGHTS.parent.mkdir(exist_ok=True)
    np.savez(WEIGHTS, **runs[0])
    for seed, run in enumerate(runs):
        (result,) = evaluate(BestMove(run), flags.against, matches=flags.matches)
        print_wins(f"seed {seed}", result.win_rate, result.matches, result.opponent, *result.ci95)


if __name__ == "__main__":
    main()
