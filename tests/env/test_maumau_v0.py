"""The PettingZoo environment."""

import ast
import copy
import inspect
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test
from pettingzoo.utils import wrappers

from maumau_env import CATCH, DRAW, PRESETS, Game, IllegalAction, Rules, forfeit_rewards, maumau_v0
from refereed import careful, deck_of, ids, table

each_table = pytest.mark.parametrize("players", [2, 3, 4])
each_reward = pytest.mark.parametrize("reward", ["win", "points"])


def started(make=maumau_v0.env, seed=0, **settings):
    env = make(**settings)
    env.reset(seed=seed)
    return env


def play(env, max_iter=10**6):
    """The usual loop. Returns what `last` paid each agent."""
    coin, totals = random.Random(0), dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter(max_iter):
        observation, reward, terminated, truncated, _ = env.last()
        assert not truncated
        totals[agent] += reward
        legal = np.flatnonzero(observation["action_mask"]).tolist()
        env.step(None if terminated else careful(legal, coin))
    return list(totals.values())


# PettingZoo's checker warns of a dict observation in any environment but its own.
@pytest.mark.filterwarnings("ignore:Observation (space for each agent|is not a NumPy array)")
@each_table
@each_reward
def test_pettingzoos_api_test(players, reward):
    api_test(maumau_v0.env(num_players=players, reward=reward, target_score=60), num_cycles=500)


@pytest.mark.filterwarnings("ignore:Observation (space for each agent|is not a NumPy array)")
@pytest.mark.parametrize("history", [0, 16])
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoos_checks_pass_for_every_preset(preset, history):
    api_test(maumau_v0.env(preset, history=history), num_cycles=150)
    seed_test(lambda: maumau_v0.env(preset=preset, history=history), num_cycles=50)


def test_each_agent_observes_its_own_history_if_asked():
    assert set(started().last()[0]) == {"observation", "action_mask"}
    env = started(num_players=3, history=12)
    for _ in range(60):
        play(env, 1)
        for seat, agent in enumerate(env.agents):
            assert env.observation_space(agent).contains(env.observe(agent))
            assert np.array_equal(env.observe(agent)["history"], env.game.recall(seat, 12))


@each_table
def test_pettingzoos_seed_test(players):
    seed_test(lambda: maumau_v0.env(num_players=players), num_cycles=100)


def test_the_registry_makes_it():
    env = pettingzoo.make("aec", "maumau_v0", num_players=3)
    assert (str(env), env.on_illegal, env.max_num_agents) == ("maumau_v0", "forfeit", 3)


@each_table
def test_the_number_of_players_is_not_ignored(players):
    env = started(num_players=players)
    assert env.agents == [f"player_{seat}" for seat in range(players)]
    assert len(env.unwrapped.game.hands) == players


def test_fields_change_the_given_rules():
    env = maumau_v0.env(rules=Rules(num_players=3, hand_size=4), hand_size=6)
    assert env.rules == Rules(num_players=3, hand_size=6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"players": 3}, "'players' is no setting"),
        ({"num_players": 5}, "num_players"),
        ({"rules": {}}, "rules"),
        ({"reward": "score"}, "reward"),
        ({"on_illegal": "ignore"}, "on_illegal"),
        ({"render_mode": "video"}, "render_mode"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        maumau_v0.env(**settings)


# Seeds


def test_reset_plays_the_game_of_that_seed_dealer_and_deck():
    env = started(seed=np.uint64(2**64 - 1), num_players=3)
    assert table(env.game) == table(Game(env.rules, 2**64 - 1))
    env.reset(seed=4, options={"dealer": 1, "deck": range(32), "other": "ignored"})
    assert table(env.game) == table(Game(env.rules, 4, dealer=1, deck=range(32)))
    assert env.agent_selection == "player_2"


def test_later_resets_follow_from_the_seed_and_not_from_the_play():
    def seeds(first, steps):
        env, later = started(seed=first), []
        for _ in range(20):
            play(env, steps)
            env.reset()
            later.append(env.game.seed)
        return later

    assert seeds(1, steps=0) == seeds(1, steps=9)
    assert len({1, 2, *seeds(1, 0), *seeds(2, 0)}) == 42
    assert started(seed=None).game.seed != started(seed=None).game.seed


@pytest.mark.parametrize(
    "bad", [{"seed": -1}, {"options": {"deck": [1]}}, {"options": {"dealer": 2}}, {"options": 1}]
)
def test_a_bad_reset_changes_nothing(bad):
    env = started()
    play(env, 10)
    before = pickle.dumps(env)
    with pytest.raises((ValueError, TypeError)):
        env.reset(**bad)
    assert pickle.dumps(env) == before


# Rewards


@each_table
@each_reward
def test_every_reward_reaches_its_seat_even_if_earned_on_anothers_move(players, reward):
    for seed in range(5):
        env = started(seed=seed, num_players=players, reward=reward)
        totals, game = play(env), Game(env.rules, seed)
        expected = np.zeros(players)
        for action in env.game.history:
            rounds = game.rounds_played
            game.step(action)
            expected += game.round_rewards(reward) * (game.rounds_played - rounds)
        assert totals == pytest.approx(expected)
        assert sum(totals) == pytest.approx(0, abs=1e-6)
        assert reward == "points" or totals[game.winner] == 1


def test_a_reward_is_shown_for_one_step_only():
    env = maumau_v0.env(hand_size=2, reward="points")
    env.reset(seed=0, options={"dealer": 1, "deck": deck_of("8C QC", "7D 8D", top="KC")})
    for action in ids("8C MAU QC"):
        env.step(action)
    assert env.rewards == pytest.approx({"player_0": 15 / 150, "player_1": -15 / 150})
    env.step(DRAW)
    assert env.rewards == {"player_0": 0, "player_1": 0}


# Looking


def test_any_agent_can_observe_at_any_time_and_only_the_mover_has_a_mask():
    env = started(num_players=3, target_score=1)
    while env.agents:
        for seat, agent in enumerate(env.possible_agents):
            obs = env.observe(agent)
            assert obs in env.observation_space(agent)
            assert np.array_equal(obs["observation"], env.game.observe(seat))
            to_move = agent == env.agent_selection and not env.game.is_over
            assert obs["action_mask"].any() == to_move
        assert env.state() in env.state_space
        assert np.array_equal(env.state(), env.game.state(0))
        play(env, 1)
    assert not env.observe("player_0")["action_mask"].any()


def test_an_observation_is_the_callers_own():
    env = started()
    for array in env.last()[0].values():
        array[:] = 0
    assert all(array.any() for array in env.last()[0].values())


def test_an_unknown_agent_is_named():
    env = started()
    for call in (env.observe, env.observation_space, env.action_space):
        with pytest.raises(ValueError, match="'player_2' is no agent"):
            call("player_2")


def test_render_modes():
    assert maumau_v0.raw_env.metadata["render_modes"] == ["ansi", "rgb_array", "human"]
    env = started(render_mode="ansi")
    before = env.render()
    env.step(DRAW)
    assert isinstance(before, str)
    assert env.render() != before
    with pytest.warns(UserWarning, match="render mode"):
        assert started().render() is None


def test_human_mode_draws_at_every_reset_and_step(monkeypatch):
    frames = []
    monkeypatch.setattr(maumau_v0.Renderer, "render", lambda _, game: frames.append(game.history))
    started(render_mode="human").step(DRAW)
    assert frames == [[], [DRAW]]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_identically(clone):
    env = started(num_players=3, reward="points", render_mode="ansi")
    play(env, 50)
    twin = clone(env)
    assert play(twin) == play(env)
    assert twin.game.history == env.game.history
    assert twin.reset() == env.reset()
    assert twin.render() == env.render()


def test_pettingzoos_own_wrappers_fit_around_it():
    def wrapped():
        checked = wrappers.TerminateIllegalWrapper(maumau_v0.raw_env(), illegal_reward=-1)
        return wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(checked))

    assert play(started(wrapped)) == play(started())
    env = started(wrapped)
    env.step(CATCH)
    assert sorted(env.rewards.values()) == [-1, 0]
    for _ in env.agent_iter():
        env.step(None)


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("everybody", [True, False])
def test_a_wrapper_can_end_the_episode(flags, everybody):
    env = wrappers.OrderEnforcingWrapper(maumau_v0.env(num_players=3))
    env.reset(seed=0)
    play(env, 5)
    ended = env.agents if everybody else [env.agent_selection]
    getattr(env, flags).update(dict.fromkeys(ended, True))
    with pytest.raises(ValueError, match="only None"):
        env.step(DRAW)
    retired = []
    for agent in env.agent_iter():
        _, _, terminated, truncated, _ = env.last()
        assert terminated != truncated
        env.step(None)
        retired.append(agent)
    assert (sorted(retired), len(env.game.history)) == (env.possible_agents, 5)
    env.reset(seed=0)
    assert play(env) == play(started(num_players=3))


def test_no_annotation_needs_generic_spaces():
    """Gymnasium's `Discrete` takes no type argument in 1.2.0, which we allow."""
    source = inspect.getsource(maumau_v0)
    subscripted = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Subscript)]
    assert not {"Box", "Dict", "Discrete"} & set(map(ast.unparse, subscripted))


# Illegal actions


@each_table
@each_reward
def test_an_illegal_action_forfeits_the_match(players, reward):
    env = started(num_players=players, reward=reward)
    offender, seat = env.agent_selection, env.game.current_player
    with pytest.warns(UserWarning, match=f"{offender} ignored its action mask.*CATCH"):
        env.step(CATCH)
    assert all(env.terminations.values())
    assert env.last()[4] == {"illegal_action": True, "offender": offender}
    assert not env.observe(offender)["action_mask"].any()
    assert play(env) == forfeit_rewards(env.rules, reward, seat).tolist()
    env.reset()
    assert env.last()[1:] == (0, False, False, {})


@pytest.mark.parametrize("action", [CATCH, -1, 41])
def test_a_forfeit_warns_only_once(action):
    env = maumau_v0.env()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for seed in range(3):
            env.reset(seed=seed)
            env.step(action)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_forfeit_is_shared_equally_and_is_worse_than_any_match_played_out():
    assert forfeit_rewards(Rules(3), "win", 1).tolist() == [0.5, -1, 0.5]
    rules = Rules(4, target_score=1000, jack_finish_doubles=True)
    paid = forfeit_rewards(rules, "points", 3)
    whole_deck_but_a_jack = 4 * (7 + 8 + 9 + 10 + 20 + 10 + 10 + 10) - 20
    assert -paid[3] > (3 * 999 + 2 * whole_deck_but_a_jack) / 150
    assert (paid.dtype, paid[:3].tolist()) == (np.float32, pytest.approx([-paid[3] / 3] * 3))
    with pytest.raises(IndexError, match="offender"):
        forfeit_rewards(None, "win", 2)


def test_the_forfeit_follows_the_deck_and_its_points():
    assert forfeit_rewards("tiny", "points", 0)[0] == pytest.approx(-(1 + 2 * 37) / 150)
    assert forfeit_rewards("german", "points", 0)[0] == pytest.approx(-(150 + 2 * 4 * 72) / 150)


@pytest.mark.parametrize(
    ("make", "action", "error"),
    [
        (maumau_v0.raw_env, CATCH, IllegalAction),
        (maumau_v0.env, None, TypeError),
        (maumau_v0.env, 36.0, TypeError),
    ],
)
def test_a_refused_action_changes_nothing(make, action, error):
    env = started(make)
    before = pickle.dumps(env)
    with pytest.raises(error):
        env.step(action)
    assert pickle.dumps(env) == before


# Calls out of order


@pytest.mark.parametrize(
    "call",
    [["step", DRAW], ["observe", "player_0"], ["last"], ["state"], ["render"], ["agent_iter"]],
)
def test_a_call_before_reset_says_so(call):
    with pytest.raises(RuntimeError, match=rf"reset\(\).* before {call[0]}\(\)"):
        getattr(maumau_v0.env(), call[0])(*call[1:])


@pytest.mark.parametrize("name", ["agents", "agent_selection", "rewards", "infos", "game"])
def test_an_attribute_before_reset_says_so(name):
    with pytest.raises(AttributeError, match=rf"reset\(\).* {name}"):
        getattr(maumau_v0.env(), name)


def test_calls_after_the_match_say_what_to_do():
    env = started(target_score=1)
    while not env.game.is_over:
        play(env, 1)
    with pytest.raises(ValueError, match="only None"):
        env.step(DRAW)
    play(env)
    for call in (env.last, lambda: env.step(None)):
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            call()


def test_a_loop_that_forgets_to_step_raises_instead_of_hanging():
    with pytest.raises(RuntimeError, match=r"step\(\)"):
        list(started().agent_iter())
