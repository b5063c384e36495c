"""Tree search with mctx over resampled games, against the policy of jax_ppo.py that guides it."""

import argparse
import math
from functools import partial

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax_ppo import WEIGHTS, critic_inputs, policies, print_wins, value
from rich.progress import Progress

from maumau_env.jax import make

SIMULATIONS, CANDIDATES = 6, 2  # In each tree.
SURE = 0.98  # A move that the policy gives this chance is played without a search.
TRUST = 0.003  # What one unit of log-probability is worth. The policy outweighs sampling noise.
BLOCK = 2  # Positions that are searched at once.

env = make(reward="points")


def judge(weights, states):
    log_probs = policies(weights, states.observation, states.legal_action_mask)
    return log_probs, jax.vmap(lambda state: value(weights, *critic_inputs(state)))(states)


def expand(weights, key, actions, states):
    """mctx's `recurrent_fn`. A reward is the mover's, and a value is the next mover's."""
    after = jax.vmap(env.step)(states, actions)
    rewards = jnp.where(states.current_player == 0, after.rewards[:, 0], after.rewards[:, 1])
    # A seat often moves twice, so the sign turns only where the mover changes.
    signs = jnp.where(after.current_player == states.current_player, 1.0, -1.0)
    discounts = jnp.where(rewards != 0, 0.0, signs)  # The search ends with the round.
    log_probs, values = judge(weights, after)
    output = mctx.RecurrentFnOutput(
        reward=rewards, discount=discounts, prior_logits=log_probs, value=values
    )
    return output, after


def search(weights, state, keys):
    """Grow a tree in each of many games that fit what the mover sees, and take the best move."""
    games = jax.vmap(env.resample, (None, 0))(state, keys[1:])
    log_probs, values = judge(weights, games)
    trees = mctx.gumbel_muzero_policy(
        weights,
        keys[0],
        mctx.RootFnOutput(prior_logits=log_probs, value=values, embedding=games),
        expand,
        SIMULATIONS,
        invalid_actions=~games.legal_action_mask,
        max_num_considered_actions=CANDIDATES,
        gumbel_scale=0.0,  # Every tree then tries the same moves.
        # Within a tree both seats know all cards. Unscaled values keep them close to the policy.
        qtransform=partial(mctx.qtransform_completed_by_mix_value, rescale_values=False),
    ).search_tree.summary()
    merits = trees.qvalues.mean(axis=0) + TRUST * log_probs[0]
    return jnp.where(trees.visit_counts.all(axis=0), merits, -jnp.inf).argmax()


@partial(jax.jit, static_argnames="trees")
def search_rows(weights, states, rows, key, trees):
    positions = jax.tree.map(lambda leaf: leaf[rows], states)
    keys = jax.random.split(key, (len(rows), 1 + trees))
    return jax.vmap(partial(search, weights))(positions, keys)


def play(weights, deals, trees, seed):
    """Each deal twice, with the search in either seat. Returns its wins by deal and seat."""
    dealing, key = jax.random.split(jax.random.key(seed))
    states = jax.vmap(env.init)(jnp.repeat(jax.random.split(dealing, deals), 2))
    seats, wins = np.tile([0, 1], deals), np.zeros(2 * deals)
    step, over = jax.jit(jax.vmap(make().step)), np.zeros(2 * deals, bool)  # It pays for a match.
    with Progress(transient=True) as progress:
        bar = progress.add_task("Matches", total=2 * deals)
        while not over.all():
            log_probs = np.asarray(policies(weights, states.observation, states.legal_action_mask))
            actions, unsure = log_probs.argmax(axis=1), log_probs.max(axis=1) < math.log(SURE)
            rows = np.flatnonzero(unsure & ~over & (np.asarray(states.current_player) == seats))
            for block in np.resize(rows, (math.ceil(len(rows) / BLOCK), BLOCK)):
                key, searching = jax.random.split(key)
                actions[block] = search_rows(weights, states, block, searching, trees)
            states = step(states, actions)
            wins += np.asarray(states.rewards)[np.arange(2 * deals), seats] > 0
            over = np.asarray(states.terminated)
            progress.update(bar, completed=over.sum())
    return wins.reshape(deals, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=2000)
    parser.add_argument("--trees", type=int, default=96, help="resampled games for each choice")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    if not WEIGHTS.exists():
        parser.error(f"{WEIGHTS} is missing. Run jax_ppo.py first, from the same folder.")
    if flags.matches < 100 or flags.trees < 1:
        parser.error("The search needs a tree, and its interval at least 100 matches.")

    weights = jax.device_put(dict(np.load(WEIGHTS)))
    wins = play(weights, math.ceil(flags.matches / 2), flags.trees, flags.seed)
    # A deal's two matches share their luck, so the deals are the samples.
    rate, margin = wins.mean(), 1.96 * wins.mean(axis=1).std(ddof=1) / math.sqrt(len(wins))
    print_wins("search", rate, wins.size, "its policy", rate - margin, rate + margin)


if __name__ == "__main__":
    main()
