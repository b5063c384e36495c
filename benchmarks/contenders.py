"""Random legal play in each environment, with an observation at every step.

A loop is an endless generator that yields the number of steps since its last yield.
"""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import accumulate

import gymnasium
import numpy as np
import pettingzoo

import maumau_agents
from maumau_env import (
    NUM_ACTIONS,
    OBSERVATION_SIZE,
    PRESETS,
    Batch,
    Game,
    compiled,
    count_bits,
    maumau_v0,
    nth_bit,
)

GAMES = 4096
SCAN_STEPS = 16

_uniform, _rng = random.Random(0).random, np.random.default_rng(0)


def pick(actions):
    """How every one-game loop chooses. `Space.sample` would cost more than most steps."""
    return actions[int(_uniform() * len(actions))]


@compiled
def _pick_rows(masks, uniforms, actions):
    for row in range(len(masks)):
        legal = 0
        for action in range(NUM_ACTIONS):
            legal |= (masks[row, action] != 0) << action
        actions[row] = nth_bit(legal, int(uniforms[row] * count_bits(legal)))


def pick_rows(masks):
    """As `pick` for each row of masks, and like it without a look at the observation."""
    _pick_rows(masks, _rng.random(len(masks)), actions := np.empty(len(masks), np.int64))
    return actions


def fill_loop():
    batch = Batch(num_games=GAMES, seed=0)
    while True:
        batch.observations.fill(0)
        batch.action_masks.fill(0)
        yield GAMES


def batch_loop(games=GAMES, **options):
    batch = Batch(num_games=games, seed=0, **options)
    while True:
        batch.step(batch.random_actions())
        yield games


def gymnasium_loop(opponent):
    envs = gymnasium.make_vec("maumau_agents:MauMau-v0", num_envs=GAMES, opponent=opponent)
    _, info = envs.reset(seed=0)
    while True:
        _observations, _, terminated, _, info = envs.step(pick_rows(info["action_mask"]))
        yield GAMES - int(terminated.sum())  # Those rows spend the next step on a reset.


def sb3_loop(opponent):
    envs = maumau_agents.make_vec_env(GAMES, opponent=opponent, seed=0)
    envs.reset()
    while True:
        _held = envs.step(pick_rows(envs.action_masks()))  # A learner holds it through a step.
        yield GAMES


def game_loop():
    for seed in range(2**62):
        game = Game(seed=seed)
        while not game.is_over:
            game.observe(game.current_player)
            game.step(int(pick(game.action_mask(game.current_player).nonzero()[0])))
        yield len(game.history)


def aec_loop(make):
    env = make()
    env.reset(seed=0)
    while True:
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(int(pick(observation["action_mask"].nonzero()[0])))
                steps += 1
        env.reset()
        yield steps


def open_spiel_loop(reuse_buffer):
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("crazy_eights")
    observer = make_observation(game)
    while True:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            # Chance is uniform in this game, so `pick` serves for it too.
            if not state.is_chance_node():
                steps += 1
                if reuse_buffer:
                    observer.set_from(state, state.current_player())
                else:
                    state.observation_tensor()
            state.apply_action(pick(state.legal_actions()))
        yield steps


def rlcard_loop():
    import rlcard

    env = rlcard.make("uno", config={"seed": 0})
    while True:
        (state, _), steps = env.reset(), 0
        while not env.is_over():
            state, _ = env.step(pick(list(state["legal_actions"])))
            steps += 1
        yield steps


def pick_traced(key, masks):
    """As `pick_rows`, in JAX. The running count is a loop, since `cumsum` is slow on a CPU."""
    import jax

    counts = list(accumulate(masks[:, action].astype("int32") for action in range(masks.shape[1])))
    chosen = (jax.random.uniform(key, (len(masks),)) * counts[-1]).astype("int32")
    return sum(count <= chosen for count in counts)


def pick_categorical(key, masks):
    import jax

    return jax.random.categorical(key, jax.numpy.where(masks, 0, -np.inf))


def scan_loop(init, step, choose):
    import jax

    def advance(carry, _):
        key, choosing, dealing = jax.random.split(carry[1], 3)
        actions = choose(choosing, carry[0].legal_action_mask)
        return (jax.vmap(step)(carry[0], actions, jax.random.split(dealing, GAMES)), key), None

    rollout = jax.jit(lambda carry: jax.lax.scan(advance, carry, length=SCAN_STEPS)[0])
    key = jax.random.PRNGKey(0)
    carry = jax.jit(jax.vmap(init))(jax.random.split(key, GAMES)), key
    while True:
        carry = jax.block_until_ready(rollout(carry))
        yield SCAN_STEPS * GAMES


def jax_loop(choose):
    from maumau_env.jax import make

    env = make(auto_reset=True)
    return scan_loop(env.init, env.step, choose)


def pgx_loop():
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    return scan_loop(env.init, auto_reset(env.step, env.init), pick_traced)


@dataclass(frozen=True)
class Contender:
    label: str
    loop: Callable[[], Iterator[int]]
    observation: str = f"{OBSERVATION_SIZE} float32"
    needs: str = "maumau_env"
    kind: str = "maumau"
    clock: Callable[[], float] = time.perf_counter

    @property
    def installed(self):
        return find_spec(self.needs) is not None


def _batch(games, threads=1):
    label = f"`Batch`, {games:,} games" + f", {threads} threads" * (threads > 1)
    return Contender(label, partial(batch_loop, games, threads=threads))


def _preset(name):
    return Contender(f"`Batch`, preset `{name}`", partial(batch_loop, rules=name), kind="preset")


def _gymnasium(opponent):
    label = f"Gymnasium vector environment against `{opponent}`"
    return Contender(label, partial(gymnasium_loop, opponent))


def _sb3(opponent):
    label = f"SB3 `VecEnv` against `{opponent}`"
    return Contender(label, partial(sb3_loop, opponent), needs="stable_baselines3")


def _jax(label, choose):
    return Contender(label, partial(jax_loop, choose), needs="jax", clock=time.process_time)


def _classic(name):
    return partial(aec_loop, partial(pettingzoo.make, "aec", f"classic/{name}"))


_peer = partial(Contender, kind="peer")

CONTENDERS = {
    "fill": Contender(f"Only filling the buffers of {GAMES:,} games", fill_loop, kind="limit"),
    "batch": _batch(GAMES),
    "batch, 2 threads": _batch(GAMES, 2),
    "batch x10": _batch(10 * GAMES),
    "batch x10, 2 threads": _batch(10 * GAMES, 2),
    "batch x100": _batch(100 * GAMES),
    "history": Contender(
        "`Batch`, `history=64`",
        partial(batch_loop, history=64),
        f"{OBSERVATION_SIZE} float32, 64 int16",
    ),
    **{name: _preset(name) for name in PRESETS if name != "standard"},
    "jax": _jax(f"`maumau_env.jax`, {GAMES:,} games, CPU", pick_traced),
    "jax, categorical": _jax("`maumau_env.jax`, choosing with `categorical`", pick_categorical),
    "gymnasium": _gymnasium("greedy"),
    "gymnasium, first champion": _gymnasium("champion-v1"),
    "gymnasium, champion": _gymnasium("champion-v3"),
    "sb3": _sb3("greedy"),
    "sb3, champion": _sb3("champion-v3"),
    "game": Contender("`Game`", game_loop),
    "aec": Contender("`maumau_v0.env()`", partial(aec_loop, maumau_v0.env)),
    "open_spiel": _peer(
        "OpenSpiel `crazy_eights`", partial(open_spiel_loop, True), "372 float32", "pyspiel"
    ),
    "open_spiel, lists": _peer(
        "OpenSpiel, with a new list at each step",
        partial(open_spiel_loop, False),
        "372 floats",
        "pyspiel",
    ),
    "rlcard": _peer("RLCard UNO", rlcard_loop, "240 int64", "rlcard"),
    "tictactoe": _peer("PettingZoo tic-tac-toe", _classic("tictactoe_v3"), "18 int8", "pygame"),
    "leduc": _peer("PettingZoo Leduc", _classic("leduc_holdem_v4"), "36 float32", "rlcard"),
    "pgx": _peer(
        f"Pgx Leduc, {GAMES:,} games, CPU", pgx_loop, "34 bool", "pgx", clock=time.process_time
    ),
}
