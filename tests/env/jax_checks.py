"""The JAX environment against `Game` and `Batch`. test_jax.py runs this file."""

import doctest
import random
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import maumau_env.jax.env
from maumau_env import CATCH, DRAW, NUM_ACTIONS, Batch, Game, Rules, forfeit_rewards
from maumau_env.jax import make
from refereed import random_rules

jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_disable_most_optimizations", True)  # Compiling is most of the time here.
jax.config.update("jax_cpu_enable_async_dispatch", False)  # So that an error comes from its call.

KEY, OTHER_KEY = jax.random.key(1), jax.random.key(2)
SEEDS = np.arange(6).reshape(2, 3)
ENV = make(Rules(num_players=3, target_score=1))

_coin = random.Random(5)
TABLES = [Rules(target_score=30), *(random_rules(_coin) for _ in range(4))]
each_table = pytest.mark.parametrize("table", range(len(TABLES)))


def same(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


def at(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def reward_at(table):
    return ("win", "points")[table % 2]


@cache
def played(table):
    """Random matches in one program. The axes are those of `SEEDS`, and then the step."""
    env = make(TABLES[table], reward=reward_at(table))
    every_view = jax.vmap(env.observe, (None, 0))

    def step(state, noise):
        action, seats = (noise * state.legal_action_mask).argmax(), jnp.arange(env.num_players)
        sampled = env.resample(state, KEY)
        noted = {
            "state": state,
            "action": action,
            "views": every_view(state, seats),
            "sampled": sampled,
            "sampled_views": every_view(sampled, seats),
            "sampled_twice": env.resample(env.resample(state, OTHER_KEY), KEY),
            "sampled_then_stepped": env.step(sampled, action),
        }
        return env.step(state, action), noted

    def play(seed, noise):
        return jax.lax.scan(step, env.from_seed(seed), noise)[1]

    noise = np.random.default_rng(table).uniform(1, 2, (*SEEDS.shape, 120, NUM_ACTIONS))
    noise[..., DRAW] -= 0.4  # So that some matches end.
    return jax.device_get(jax.jit(jax.vmap(jax.vmap(play)))(SEEDS, noise))


@each_table
def test_every_step_equals_the_games(table):
    for index, seed in np.ndenumerate(SEEDS):
        match, game = at(played(table), *index), Game(TABLES[table], seed)
        paid = 0
        for step, action in enumerate(match["action"]):
            state, mover = at(match["state"], step), game.current_player
            views = [game.observe(seat) for seat in range(game.rules.num_players)]
            assert np.array_equal(match["views"][step], views)
            assert np.array_equal(state.observation, views[mover])
            assert np.array_equal(state.legal_action_mask, game.action_mask(mover) | game.is_over)
            assert (state.rewards == paid).all() and not state.truncated
            assert (state.current_player, state.terminated) == (mover, game.is_over)
            assert state._step_count == len(game.history)
            rounds = game.rounds_played
            if not game.is_over:
                game.step(action)
            paid = game.round_rewards(reward_at(table)) if game.rounds_played > rounds else 0


def test_the_tables_reach_what_matters():
    states = [played(table)["state"] for table in range(len(TABLES))]
    assert {rules.num_players for rules in TABLES} == {2, 3, 4}
    assert any(each.terminated[..., -2].any() for each in states)
    assert any(each.rewards[~each.terminated].any() for each in states)
    assert any(each.legal_action_mask[~each.terminated][:, CATCH].any() for each in states)


@each_table
def test_resampling_keeps_all_that_the_mover_sees_and_nothing_else(table):
    matches = played(table)
    assert same(matches["sampled"].replace(_record=0), matches["state"].replace(_record=0))
    assert same(matches["sampled_twice"], matches["sampled"])
    assert not same(matches["sampled_views"], matches["views"])
    seed = np.asarray(jax.random.bits(KEY, (2,), jnp.uint32)).view(np.uint64).item()
    live = at(matches, *np.nonzero(~matches["state"].terminated))
    for row, mover in enumerate(live["state"].current_player):
        assert np.array_equal(live["sampled_views"][row, mover], live["views"][row, mover])
        game = Game.from_observation(TABLES[table], live["views"][row, mover], seed)
        views = [game.observe(seat) for seat in range(game.rules.num_players)]
        assert np.array_equal(live["sampled_views"][row], np.roll(views, mover, axis=0))
        game.step(live["action"][row])
        after = live["sampled_then_stepped"].observation[row]
        assert np.array_equal(after, game.observe(game.current_player))


def test_stepping_a_state_twice_gives_equal_results_and_leaves_it_as_it_was():
    state = ENV.from_seed(2**64 - 1)
    assert np.array_equal(ENV.observe(state, 1), Game(ENV.rules, 2**64 - 1).observe(1))
    before = jax.tree.map(np.array, state)
    first, second = ENV.step(state, DRAW), ENV.step(state, DRAW, KEY)
    assert same(first, second) and same(state, before) and not same(first, before)
    both = jax.jit(lambda state: (ENV.step(state, DRAW), ENV.step(state, DRAW, KEY), state))
    assert same(both(state), (first, first, before))


def test_a_key_of_either_kind_fixes_a_match():
    assert same(ENV.init(KEY), ENV.init(jax.random.PRNGKey(1)))
    assert not same(ENV.init(KEY), ENV.init(OTHER_KEY))


def test_auto_reset_goes_on_as_a_batch_does():
    env, batch = make(ENV.rules, auto_reset=True), Batch(ENV.rules, seeds=range(16), renew=True)
    state, step = jax.vmap(env.from_seed)(np.arange(16)), jax.jit(jax.vmap(env.step))
    steps, ended = np.zeros(16), 0
    for _ in range(200):
        actions = batch.action_masks.argmax(axis=1)
        state, (rewards, dones) = step(state, actions), batch.step(actions)
        steps, ended = np.where(dones, 0, steps + 1), ended + dones.sum()
        assert same([state.rewards, state.terminated, state._step_count], [rewards, dones, steps])
        assert np.array_equal(state.observation, batch.observations)
        assert np.array_equal(state.legal_action_mask, batch.action_masks)
    assert ended > 16


@pytest.mark.parametrize("wrapped", [False, True])
def test_pgxs_wrapper_and_our_auto_reset_begin_a_new_match(wrapped):
    from pgx.experimental import auto_reset  # It starts JAX, which must be configured first.

    step = auto_reset(ENV.step, ENV.init) if wrapped else make(ENV.rules, auto_reset=True).step
    step, start = jax.jit(step), ENV.from_seed(0)
    state = step(start, CATCH, KEY)
    assert state.terminated and state.rewards[start.current_player] == -1
    assert state._step_count == 0 and not same(state.observation, start.observation)
    state = step(state, DRAW, KEY)
    assert not state.terminated and not state.rewards.any() and state._step_count == 1


@pytest.mark.parametrize("reward", ["win", "points"])
def test_an_illegal_action_forfeits_the_match(reward):
    env, actions = make(ENV.rules, reward=reward), np.array([CATCH, -1, 41, DRAW + 64, DRAW + 256])
    start = jax.vmap(env.from_seed)(np.arange(len(actions)))
    state = jax.vmap(env.step)(start, actions)
    costs = [forfeit_rewards(env.rules, reward, seat) for seat in start.current_player.tolist()]
    assert np.array_equal(state.rewards, costs) and len({*start.current_player.tolist()}) > 1
    assert state.terminated.all() and state.legal_action_mask.all()
    later = jax.vmap(env.step)(state, np.full_like(actions, DRAW))
    assert same(later, state.replace(rewards=0 * state.rewards))


def test_wide_integers_are_not_cut_off():
    with jax.enable_x64():
        assert ENV.step(ENV.from_seed(0), 2**32 + DRAW).terminated
        assert same(jax.jit(ENV.from_seed)(np.uint64(2**63 + 5)), ENV.from_seed(2**63 + 5))


def test_a_truncated_match_stands_still():
    state = ENV.from_seed(0).replace(truncated=jnp.array(True))
    assert same(ENV.step(state, DRAW), state)


def test_a_record_that_the_engine_did_not_write_is_refused():
    state = ENV.from_seed(0)
    words = np.asarray(state._record)
    changed = words ^ np.diag(1 << np.arange(len(words), dtype=np.uint32) % 32)
    zeros, foreign = np.zeros_like(words), make().from_seed(0)._record
    for record in (*changed, zeros, ~zeros, words[::-1], foreign):
        broken = state.replace(_record=jnp.asarray(record))
        for method, argument in (ENV.step, DRAW), (ENV.observe, 0), (ENV.resample, KEY):
            with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="is no match"):
                jax.block_until_ready(method(broken, argument))
    assert not ENV.step(state, DRAW).terminated


def test_bad_arguments_are_named():
    state = ENV.from_seed(0)
    for record in (state._record[1:], state._record.astype(np.uint8), state._record[None]):
        with pytest.raises(ValueError, match="one match"):
            ENV.step(state.replace(_record=record), DRAW)
    with pytest.raises(ValueError, match="one match"):
        ENV.step(jax.vmap(ENV.from_seed)(np.arange(2)), DRAW)
    for seat in (-1, 3, 256):
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="player must be from"):
            jax.block_until_ready(ENV.observe(state, seat))
    with pytest.raises(TypeError, match="action must be an integer"):
        ENV.step(state, 1.0)
    with pytest.raises(ValueError, match="action must be one integer"):
        ENV.step(state, np.array([DRAW]))
    with pytest.raises(ValueError, match="seed must be from 0"):
        ENV.from_seed(-1)
    with pytest.raises(TypeError, match="auto_reset must be"):
        make(None, "points")


def test_a_gradient_passes_a_rollout():
    def total(weights):
        def step(state, _):
            scores = state.observation @ weights
            action = jnp.where(state.legal_action_mask, scores, -jnp.inf).argmax()
            return ENV.step(state, action), scores[action]

        return jax.lax.scan(step, ENV.from_seed(0), length=3)[1].sum()

    assert jax.jit(jax.grad(total))(jnp.zeros((256, NUM_ACTIONS))).any()


def test_matches_can_be_spread_over_devices():
    def play(state):
        def step(state, _):
            return ENV.step(state, state.legal_action_mask.argmax()), None

        return jax.lax.scan(step, state, length=3)[0]

    states = jax.device_get(jax.vmap(ENV.from_seed)(np.arange(2)))
    expected = jax.device_get(jax.vmap(play)(states))
    assert same(jax.pmap(play)(states), expected)
    mesh, rows = jax.sharding.Mesh(jax.devices(), "rows"), jax.P("rows")
    spread = jax.shard_map(jax.vmap(play), mesh=mesh, in_specs=rows, out_specs=rows)
    assert same(jax.jit(spread)(states), expected)


def test_an_accelerators_way_through_the_host_gives_the_same(monkeypatch):
    def play(env):
        return jax.jit(jax.vmap(jax.vmap(lambda seed: env.step(env.from_seed(seed), DRAW))))

    env = make("prsi")
    expected = play(env)(SEEDS)
    assert "callback" not in play(env).lower(SEEDS).as_text()
    jax.clear_caches()
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *rest, cpu, default: default(*rest))
    assert "callback" in play(env).lower(SEEDS).as_text()
    assert same(play(env)(SEEDS), expected)
    jax.clear_caches()


def test_the_benchmarks_chooser_is_even_among_the_legal_actions(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from contenders import pick_traced

    mask = np.isin(range(NUM_ACTIONS), [0, 7, DRAW, CATCH])
    actions = jax.jit(pick_traced)(KEY, np.tile(mask, (4000, 1)))
    counts = np.bincount(actions, minlength=NUM_ACTIONS)
    assert not counts[~mask].any() and np.allclose(counts[mask], 1000, atol=100)


def test_the_search_example_counts_for_the_mover_until_the_round_ends(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    import jax_mctx

    monkeypatch.setattr(jax_mctx, "judge", lambda weights, states: (None, None))
    expand, batch = jax.jit(jax_mctx.expand), Batch(seeds=range(16), reward="points")
    states, discounts = jax.vmap(jax_mctx.env.from_seed)(np.arange(16)), set()
    for _ in range(30):
        movers, actions = batch.current_players, batch.action_masks.argmax(axis=1)
        (output, states), (rewards, _) = expand(None, KEY, actions, states), batch.step(actions)
        signs = np.where(batch.current_players == movers, 1, -1)
        assert np.array_equal(output.discount, np.where(batch.round_ended, 0, signs))
        assert np.array_equal(output.reward, rewards[range(16), movers])
        discounts |= {*output.discount.tolist()}
    assert discounts == {-1, 0, 1}


def test_the_docstrings_examples_run():
    failed, tried = doctest.testmod(maumau_env.jax.env)
    assert tried and not failed
