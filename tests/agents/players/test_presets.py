"""Other tables in the agents' shells, in records and in pictures."""

import gc

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numba.core.dispatcher import Dispatcher

from maumau_agents import evaluate, make_agent, make_vec_env
from maumau_env import PRESETS, Batch, Game, Record, Renderer, Rules
from refereed import careful, finish, some_rules

ID = "maumau_agents:MauMau-v0"
each_preset = pytest.mark.parametrize("preset", PRESETS)


@pytest.mark.filterwarnings("error", "ignore:An illegal action forfeited")
@pytest.mark.parametrize("history", [0, 8])
@each_preset
def test_gymnasiums_own_check(preset, history):
    env = gymnasium.make(ID, rules=preset, history=history, opponent="greedy")
    check_env(env.unwrapped, skip_render_check=True)


@each_preset
def test_a_vector_environment_plays_matches_to_their_end(preset):
    envs = gymnasium.make_vec(ID, 16, preset=preset, opponent="expert-v2", reward="win")
    player, results = make_agent("greedy", preset, seed=0), []
    observations, info = envs.reset(seed=0)
    while len(results) < 40:
        hands = observations[:, :32].nonzero()[1]
        assert set(hands.tolist()) <= set(PRESETS[preset].cards)
        observations, rewards, ended, _, info = envs.step(
            player.act(observations, info["action_mask"])
        )
        results += rewards[ended].tolist()
    assert set(results) == {-1, 1}


@each_preset
def test_the_sb3_environment_plays_matches_to_their_end(preset):
    pytest.importorskip("stable_baselines3")
    venv = make_vec_env(16, "champion-v1", 0, rules=preset, reward="win", on_illegal="raise")
    player, observations, results = make_agent("greedy", preset, seed=0), venv.reset(), []
    while len(results) < 40:
        observations, rewards, ended, infos = venv.step(
            player.act(observations, venv.action_masks())
        )
        results += [(infos[row]["won"], rewards[row]) for row in np.flatnonzero(ended)]
    assert set(results) == {(False, -1), (True, 1)}


@each_preset
def test_a_match_is_stored_and_drawn(preset, tmp_path):
    pytest.importorskip("pygame")
    game = finish(Game(preset, seed=3), tempers=[careful])
    Record.from_game(game).save(tmp_path / "match.maumau")
    again = Record.load(tmp_path / "match.maumau").game()
    assert (again.rules, again.scores, again.history) == (game.rules, game.scores, game.history)
    for mode in "ansi", "rgb_array":
        first, last = map(Renderer(mode).render, (Game(preset, seed=3), game))
        assert not np.array_equal(first, last)


@pytest.mark.slow
def test_changing_the_rules_compiles_nothing():
    def play(rules):
        finish(Game(rules, 0)).recall(0, 8)
        batch = Batch.from_observations(rules, Batch(rules, 2, 0).observations, 0, history=4)
        batch.step(batch.random_actions())
        evaluate(["expert-v2", "champion-v1"], ["greedy"], rules, matches=12)

    play(Rules())
    kernels = [thing for thing in gc.get_objects() if issubclass(type(thing), Dispatcher)]
    before = [len(kernel.signatures) for kernel in kernels]
    for rules in some_rules(8):
        play(rules)
    assert [len(kernel.signatures) for kernel in kernels] == before
    assert sum(before) > 10
