"""`Batch` plays what `Game` plays."""

import copy
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from maumau_env import (
    CATCH,
    DRAW,
    PASS,
    STATE_FIELDS,
    Batch,
    Dispatcher,
    Game,
    IllegalAction,
    Rules,
)
from refereed import deal, each_clone, each_house, finish, table

SHORT = Rules(num_players=3, target_score=40, hand_size=2, max_round_turns=12, max_redeals=0)


def assert_shows(batch, games):
    movers = [game.current_player for game in games]
    assert batch.current_players.tolist() == movers
    assert batch.seeds.tolist() == [game.seed for game in games]
    assert batch.scores.tolist() == [game.scores for game in games]
    assert batch.finished.tolist() == [game.is_over for game in games]
    for method, shown in [
        (Game.observe, batch.observations),
        (Game.action_mask, batch.action_masks),
        (Game.state, batch.states()),
    ]:
        expected = np.array(list(map(method, games, movers)))
        assert shown.dtype == expected.dtype
        assert np.array_equal(shown, expected)


def shadow(batch, games, steps, reward="win", renews=False, share=1.0):
    """Step the batch and the games alike. Returns how many matches ended."""
    coin, ended = np.random.default_rng(0), 0
    for _ in range(steps):
        assert_shows(batch, games)
        active = coin.random(len(games)) < share
        moving = active & ~batch.finished
        actions = np.where(moving, batch.random_actions(), 99)
        rewards, dones = batch.step(actions, active if share < 1 else None)
        assert (rewards.dtype, dones.dtype) == (np.float32, np.bool_)
        for row, game in enumerate(games):
            rounds = game.rounds_played
            if moving[row]:
                game.step(actions[row])
            scored = game.rounds_played > rounds
            assert rewards[row].tolist() == (game.round_rewards(reward) * scored).tolist()
            winner = game.last_round.winner if scored else None
            assert batch.round_ended[row] == scored
            assert batch.round_winners[row] == (-1 if winner is None else winner)
            assert dones[row] == (scored and game.is_over)
            assert batch.winners[row] == (game.winner if dones[row] else -1)
            if dones[row] and renews:
                games[row] = Game(batch.rules, batch.seeds[row])
                assert games[row].seed != game.seed
        ended += dones.sum()
    assert_shows(batch, games)
    return ended


def games_of(batch):
    return [Game(batch.rules, seed) for seed in batch.seeds]


def run(batch, steps):
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch


@each_house
@pytest.mark.parametrize("reward", ["win", "points"])
def test_a_finished_match_is_replaced_within_the_step(rules, reward):
    short = replace(rules, target_score=70, max_round_turns=23, max_redeals=1)
    batch = Batch(short, 5, seed=1, reward=reward)
    assert shadow(batch, games_of(batch), 200, reward, renews=True) >= 5


def test_with_seeds_a_finished_match_stays_and_ignores_its_action():
    seeds = [3, 3, 2**64 - 1, np.int8(9)]
    batch = Batch(SHORT, seeds=seeds, reward="points")
    assert shadow(batch, [Game(SHORT, seed) for seed in seeds], 120, "points") == 4
    assert batch.random_actions().tolist() == [PASS] * 4


@pytest.mark.parametrize("threads", [1, 3])
def test_only_active_games_move(threads):
    batch = Batch(SHORT, num_games=7, seed=2, threads=threads)
    assert shadow(batch, games_of(batch), 150, renews=True, share=0.6) > 7


def test_from_games_copies_exactly_those_positions():
    games = [Game(SHORT, 1), Game(SHORT, 2, dealer=0, deck=range(32)), finish(Game(SHORT, 3))]
    games[0].step(DRAW)
    assert shadow(Batch.from_games(games, threads=2, reward="points"), games, 120, "points") == 2


def test_from_observations_plays_like_its_games():
    obs = run(Batch(SHORT, num_games=6, seed=0), 9).observations
    batch = Batch.from_observations(SHORT, obs, 1, threads=2, reward="points")
    assert shadow(batch, [batch.game(row) for row in range(6)], 120, "points") == 6


@pytest.mark.parametrize("threads", [2, 5, 40])
def test_results_do_not_depend_on_threads(threads):
    one, many = (Batch(SHORT, 33, seed=4, threads=n, reward="points") for n in (1, threads))
    for _ in range(60):
        results = [batch.step(batch.random_actions()) for batch in (one, many)]
        assert all(map(np.array_equal, *results))
        assert np.array_equal(one.observations, many.observations)
        assert np.array_equal(one.seeds, many.seeds)


def test_threads_that_really_share_the_work_agree_with_one_and_name_the_first_illegal_game():
    one, many = (Batch(SHORT, 5001, seed=4, threads=n, reward="points") for n in (1, 2))
    for step in range(100):
        actions = many.random_actions()
        assert np.array_equal(actions, one.random_actions())
        first = 50 * step
        with pytest.raises(IllegalAction, match=f"Game {first}:"):
            many.step(np.where(np.arange(len(many)) < first, actions, 99))
        assert all(map(np.array_equal, many.step(actions), one.step(actions)))
    assert np.array_equal(one.observations, many.observations)
    assert np.array_equal(one.states(), many.states())


def quarrel(*movers):
    """Each thread makes its move again and again, until one of them has been refused."""

    def keep_moving(move):
        for _ in range(10_000):
            if refusals:
                return
            try:
                with suppress(IllegalAction):  # The other thread has moved since the choice.
                    move()
            except RuntimeError as error:
                refusals.append(str(error))

    refusals = []
    with ThreadPoolExecutor(len(movers)) as pool:
        list(pool.map(keep_moving, movers))
    return refusals


@pytest.mark.parametrize("other", ["step", "restart", "place", "loop"])
def test_a_second_thread_is_refused_and_no_card_is_lost(other):
    batch, game = Batch(num_games=20_000, seed=0), Game()
    loop = Dispatcher(batch)
    moves = {
        "step": lambda: batch.step(batch.random_actions()),
        "restart": lambda: batch.restart([0]),
        "place": lambda: batch.place(0, game),
        "loop": lambda: loop.play(batch.random_actions()),
    }
    assert "Another thread is stepping this Batch" in quarrel(moves["step"], moves[other])[0]
    states = run(batch, 2).states() > 0
    places = ("hand", "other_hands", "discard", "stock")
    cards = np.hstack([states[:, STATE_FIELDS[name]] for name in places])
    assert (cards.reshape(len(batch), -1, 32).sum(axis=1) == 1).all()


def test_the_threads_end_with_their_batch():
    before = set(threading.enumerate())
    batch = run(Batch(SHORT, 33, seed=4, threads=3), 5)
    helpers = set(threading.enumerate()) - before
    assert helpers
    del batch
    for helper in helpers:
        helper.join(60)
        assert not helper.is_alive()


THREADED = """
import os, threading
from maumau_env import Batch

one, many = (Batch(None, 100, seed=0, threads=n) for n in (1, 2))

def agree():
    for batch in [one, many] * 20:
        batch.step(batch.random_actions())
    return (one.states() == many.states()).all()

assert agree()
"""
IN_A_FORK = """
if os.fork():
    os.wait()
else:
    print(agree() and threading.active_count() == 2)
"""
AFTER_THE_MAIN_THREAD = """
def late():
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    print(agree())

threading.Thread(target=late).start()
"""


def output_of(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=600).strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This platform cannot fork.")
@pytest.mark.slow
def test_a_forked_batch_gets_threads_of_its_own():
    assert output_of(THREADED + IN_A_FORK) == "True"


@pytest.mark.slow
def test_a_batch_with_threads_outlives_the_main_thread():
    assert output_of(THREADED + AFTER_THE_MAIN_THREAD) == "True"


def test_no_match_is_played_twice_within_or_between_neighbouring_batches():
    seeds = []
    for batch in (Batch(SHORT, 50, seed=0), Batch(SHORT, 50, seed=1)):
        seeds += batch.seeds.tolist()
        for _ in range(200):
            _, dones = batch.step(batch.random_actions())
            seeds += batch.seeds[dones].tolist()
    assert len(set(seeds)) == len(seeds) > 400


def test_random_actions_are_uniform_and_new_at_every_call():
    game = deal("10C KD JH QS", "7D 8D 9D AD", top="KC")
    batch = Batch.from_games([game]).select([0] * 4000)
    first, second = batch.random_actions(), batch.random_actions()
    assert np.unique(first).tolist() == game.legal_actions()
    pairs = np.unique(41 * first + second, return_counts=True)[1]
    assert len(pairs) == 16
    assert chisquare(pairs).pvalue > 0.001


def test_random_actions_follow_the_seed_as_in_the_first_release():
    assert Batch(None, 8, seed=0).random_actions().tolist() == [18, 25, 36, 36, 2, 20, 31, 14]
    assert Batch(None, 8, seed=7).random_actions().tolist() == [36, 16, 17, 23, 12, 24, 28, 36]


def test_game_is_a_copy_with_an_empty_history():
    batch, game = Batch(seeds=[5]), Game(seed=5)
    batch.step([DRAW])
    game.step(DRAW)
    assert (table(batch.game(0)), batch.game(0).history) == (table(game), [])
    finish(batch.game(0))
    assert_shows(batch, [game])


def test_select_copies_rows():
    batch = run(Batch(SHORT, 4, seed=0, reward="points"), 5)
    games = [batch.game(row) for row in range(4)]
    assert shadow(batch.select([2, 2, 0]), [games[row].copy() for row in (2, 2, 0)], 120, "points")
    assert_shows(batch, games)


def test_restart_starts_those_seeds_in_those_rows():
    batch = run(Batch(SHORT, seeds=[1, 2, 3]), 150)
    assert batch.finished.all()
    games = [Game(SHORT, 8), batch.game(1), Game(SHORT, 2**64 - 1)]
    batch.restart([2, 0], [2**64 - 1, 8])
    assert shadow(batch, games, 120) == 2


def test_observe_and_states_take_any_rows():
    batch = run(Batch(SHORT, 4, seed=0), 5)
    expected = [batch.game(row).observe(seat) for row, seat in [(3, 0), (3, 2), (1, 1)]]
    assert np.array_equal(batch.observe([0, 2, 1], rows=[3, 3, 1]), expected)
    assert np.array_equal(batch.observe(batch.current_players), batch.observations)
    assert np.array_equal(batch.states([2, 0]), batch.states()[[2, 0]])
    assert len(batch.observe([], rows=[])) == len(batch.states([])) == 0


@each_clone
def test_a_copy_in_mid_game_is_independent_and_goes_on_identically(clone):
    batch = run(Batch(SHORT, 6, seed=0, threads=2), 20)
    twin = clone(batch)
    assert twin.threads == 2
    assert not np.shares_memory(twin.observations, batch.observations)
    assert np.array_equal(run(twin, 60).observations, run(batch, 60).observations)
    assert np.array_equal(twin.seeds, batch.seeds)


@each_clone
def test_rows_are_streamed_from_addresses_that_do_not_slow_them_down(clone):
    for size in range(1, 20):
        batch = Batch(num_games=size, seed=0)
        for buffers in batch._buffers, clone(batch)._buffers:
            target, source = buffers.observations.ctypes.data, buffers.scratch.ctypes.data
            assert target % 64 == 0 and (source - target) % 1024 >= 512


def test_only_observations_and_masks_are_overwritten():
    def arrays(results):
        names = ["current_players", "winners", "round_winners", "seeds", "scores", "finished"]
        return [*results, batch.states(), *(getattr(batch, name) for name in names)]

    batch = Batch(SHORT, 20, seed=0)
    kept = arrays(batch.step(batch.random_actions()))
    before = copy.deepcopy(kept)
    run(batch, 50)
    assert all(map(np.array_equal, kept, before))


def test_actions_are_checked_against_the_games_and_not_the_buffers():
    batch = Batch(seeds=[1, 2])
    batch.action_masks[:], batch.observations[:] = 1, 1
    with pytest.raises(IllegalAction):
        batch.step([CATCH, CATCH])
    batch.action_masks[:] = 0
    batch.step([DRAW, DRAW])
    assert_shows(batch, [batch.game(0), batch.game(1)])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("bad", [CATCH, -1, 41, 64 + DRAW, 2**32 + DRAW, -(2**63)])
def test_an_illegal_action_names_its_game_and_no_game_moves(bad, threads):
    batch = Batch(num_games=4, seed=0, threads=threads)
    with pytest.raises(IllegalAction, match=r"Game 3: .*can play"):
        batch.step([DRAW, DRAW, DRAW, bad])
    assert_shows(batch, games_of(batch))


def test_actions_may_be_any_vector_of_integers():
    frozen = np.full(2, DRAW)
    frozen.flags.writeable = False
    strided, swapped = np.array([DRAW, 0, DRAW, 0])[::2], frozen.astype(">i8")
    expected = Batch(seeds=[1, 2])
    expected.step([DRAW, DRAW])
    for actions in (frozen, strided, swapped, frozen.astype(np.uint8), frozen.astype(np.uint64)):
        batch = Batch(seeds=[1, 2])
        batch.step(actions)
        assert np.array_equal(batch.states(), expected.states())


@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("step", [[DRAW]], "actions"),
        ("step", [DRAW], "actions"),
        ("step", [[[DRAW], [DRAW]]], "actions"),
        ("step", [[36.0, 36.0]], "actions"),
        ("step", [[True, True]], "actions"),
        ("step", [[DRAW, DRAW], [0, 1]], "active"),
        ("step", [[DRAW, DRAW], [True]], "active"),
        ("game", [2], "index"),
        ("game", [-1], "index"),
        ("select", [[0, 2]], "rows"),
        ("select", [[]], "num_games"),
        ("states", [[-1]], "rows"),
        ("observe", [[0, 2]], "seats"),
        ("observe", [[0]], "seats"),
        ("restart", [[0, 2], [1, 1]], "rows"),
        ("restart", [[0, 1], [1]], "seeds"),
        ("restart", [[0, 1], [1, -1]], "seed"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(method, arguments, cause):
    batch = Batch(seeds=[5, 6])
    with pytest.raises((ValueError, TypeError, IndexError), match=cause):
        getattr(batch, method)(*arguments)
    assert_shows(batch, [Game(seed=5), Game(seed=6)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "num_games"),
        ({"num_games": 0}, "num_games"),
        ({"num_games": 10**12}, "num_games"),
        ({"num_games": 2.0}, "num_games"),
        ({"num_games": 2, "seeds": [1, 2]}, "either"),
        ({"seed": 2, "seeds": [1, 2]}, "either"),
        ({"seeds": range(10**12)}, "num_games"),
        ({"seeds": 3}, "seeds"),
        ({"seeds": [1, 2**64]}, "seed"),
        ({"seeds": np.array([1, -1])}, "seed"),
        ({"num_games": 2, "threads": 0}, "threads"),
        ({"num_games": 2, "reward": "score"}, "reward"),
        ({"num_games": 2, "rules": 3}, "rules"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Batch(**arguments)


def test_from_games_wants_games_under_one_set_of_rules():
    with pytest.raises(ValueError, match=r"games\[1\] has other rules"):
        Batch.from_games([Game(), Game(SHORT)])
    with pytest.raises(TypeError, match=r"games\[0\]"):
        Batch.from_games([7])


def test_a_batch_too_large_for_the_machine_is_refused(monkeypatch):
    one_gigabyte = {"SC_PHYS_PAGES": 250_000, "SC_PAGE_SIZE": 4000}
    monkeypatch.setattr(os, "sysconf", one_gigabyte.get, raising=False)
    with pytest.raises(ValueError, match=r"needs .* GB, and this machine has 1\.0 GB"):
        Batch(num_games=2_000_000)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_too_large_for_the_cache_shows_the_same(threads):
    batch = pickle.loads(pickle.dumps(Batch(num_games=30_001, seed=0, threads=threads)))
    for _ in range(5):
        batch.step(batch.random_actions())
        assert np.array_equal(batch.observations, batch.observe(batch.current_players))
        parts = [batch.observe(None, rows) for rows in np.array_split(range(len(batch)), 30)]
        for streamed in batch.observations, batch.observe(None), batch.states()[:, :256]:
            assert np.array_equal(streamed, np.vstack(parts))
