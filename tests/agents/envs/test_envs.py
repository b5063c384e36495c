"""The Gymnasium, Gymnasium vector and Stable-Baselines3 environments."""

import copy
import pickle
import random
import subprocess
import sys
import warnings
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers import vector as vector_wrappers

from maumau_agents import BotError, make_vec_env
from maumau_env import (
    CATCH,
    DRAW,
    NUM_ACTIONS,
    NUM_CARDS,
    OBSERVATION_FIELDS,
    PASS,
    SPARE_INDICES,
    Game,
    IllegalAction,
    Rules,
    forfeit_rewards,
)
from sample_bots import write_bot, write_network

ID = "maumau_agents:MauMau-v0"
SHORT = {"target_score": 40}
# The first turn ends the match, so a learner that does not begin has no choice at all.
NO_CHOICE = {"target_score": 1, "max_round_turns": 1, "max_redeals": 0}


class Lowest:
    """An opponent whose moves a test can work out: the lowest legal action."""

    def act(self, observations, action_masks):
        return action_masks.argmax(axis=1)


class Shell:
    """One way of driving all three environments: a step gives observations, rewards and dones."""

    def __init__(self, kind, size=4, **options):
        self.kind, self.size = kind, 1 if kind == "single" else size
        if kind == "single":
            self.env = gymnasium.make(ID, **options)
        elif kind == "vector":
            self.env = gymnasium.make_vec(ID, size, **options)
        else:
            self.env = make_vec_env(size, **options)

    def reset(self, seed=None):
        if self.kind != "sb3":
            observations, self.info = self.env.reset(seed=seed)
            return np.atleast_2d(observations)
        if seed is not None:
            self.env.seed(seed)
        observations, self.info = self.env.reset(), self.env.reset_infos
        return observations

    def masks(self):
        return np.atleast_2d(self.env.unwrapped.action_masks())

    def step(self, actions=None):
        actions = self.masks().argmax(axis=1) if actions is None else actions
        single = self.kind == "single"
        observations, rewards, dones, *rest = self.env.step(actions[0] if single else actions)
        self.info = rest[-1]
        assert self.kind == "sb3" or not np.any(rest[0]), "an episode was truncated"
        return np.atleast_2d(observations), np.atleast_1d(rewards), np.atleast_1d(dones)

    def said(self, row, key):
        if self.kind == "vector":
            return self.info[key][row] if self.info.get(f"_{key}", [0] * self.size)[row] else None
        return (self.info if self.kind == "single" else self.info[row]).get(key)

    def play(self, steps):
        trace = []
        for _ in range(steps):
            trace.append(self.step())
            if self.kind == "single" and trace[-1][2][0]:
                self.reset()
        return trace

    def matches(self):
        """The seed of each row's match, and the learner's seat in it."""
        episodes = self.env.unwrapped._episodes
        return list(zip(episodes.batch.seeds.tolist(), episodes.seats.tolist(), strict=True))


@pytest.fixture(params=["single", "vector", "sb3"])
def shell(request):
    return partial(Shell, request.param)


def expected_episode(rules, seed, seat, reward, skip_forced):
    """A plain loop over `Game` with everyone playing `Lowest`: what the learner sees and earns."""
    game, obs, rewards, earned = Game(rules, seed), [], [], 0.0
    while not game.is_over:
        legal, rounds = game.legal_actions(), game.rounds_played
        if game.current_player == seat and (len(legal) > 1 or not skip_forced):
            if obs:
                rewards.append(earned)
                earned = 0.0
            obs.append((game.observe(seat), game.action_mask(seat)))
        game.step(legal[0])
        if game.rounds_played > rounds:
            earned += game.round_rewards(reward)[seat]
    only_pass = (game.observe(seat), np.eye(NUM_ACTIONS, dtype=np.int8)[PASS])
    return obs or [only_pass], [*rewards, earned], game


# What an episode is


@pytest.mark.parametrize(
    ("rules", "reward", "skip_forced"),
    [
        (Rules(), "points", True),
        (Rules(num_players=3, **SHORT), "win", True),
        (Rules(num_players=4, **SHORT), "points", False),
        (Rules(num_players=3, max_round_turns=1, **SHORT), "points", True),
        (Rules(num_players=4, **NO_CHOICE), "win", True),
        (Rules(target_score=1, max_round_turns=3, max_redeals=2), "win", True),
    ],
)
def test_an_episode_is_one_seats_side_of_a_game(shell, rules, reward, skip_forced):
    env = shell(opponent=Lowest(), rules=rules, reward=reward, skip_forced=skip_forced)
    observations, ended = env.reset(seed=5), []
    episodes, steps = [None] * env.size, [0] * env.size
    while len(ended) < 12:
        for row, match in enumerate(env.matches()):
            if steps[row] == 0:
                episodes[row] = (*expected_episode(rules, *match, reward, skip_forced), match[1])
            if steps[row] >= 0:
                observation, mask = episodes[row][0][steps[row]]
                assert np.array_equal(observations[row], observation)
                assert np.array_equal(env.masks()[row], mask)
                assert np.array_equal(env.said(row, "action_mask"), mask)
        observations, rewards, dones = env.step()
        for row, (_, earned, game, seat) in enumerate(episodes):
            assert rewards[row] == pytest.approx(earned[steps[row]] * (steps[row] >= 0), abs=1e-6)
            steps[row] += 1
            assert dones[row] == (steps[row] == len(earned))
            assert env.said(row, "won") == (game.winner == seat if dones[row] else None)
            if dones[row]:
                last = env.said(row, "terminal_observation") if env.kind == "sb3" else observations
                assert np.array_equal(last if last.ndim == 1 else last[row], game.observe(seat))
                ended.append(game.winner == seat)
                steps[row] = -1 if env.kind == "vector" else 0  # It takes a step to reset.
        if env.kind == "single" and dones[0]:
            observations = env.reset()
    assert not all(ended), "no reward here came from an opponent's move"


def test_a_match_that_ends_before_the_first_choice_offers_only_pass_and_then_pays():
    env = gymnasium.make(ID, reward="win", **NO_CHOICE).unwrapped
    seed = next(seed for seed in range(50) if env.reset(seed=seed) and env.game.is_over)
    _, info = env.reset(seed=seed)
    assert np.flatnonzero(info["action_mask"]).tolist() == [PASS]
    _, reward, terminated, _, info = env.step(PASS)
    assert terminated
    assert info["won"] == (env.game.winner == env.seat)
    assert reward == (1 if info["won"] else -1)


@pytest.mark.parametrize("reward", ["win", "points"])
def test_a_round_that_is_dealt_again_pays_nothing_and_the_match_goes_on(shell, reward):
    rules = Rules(target_score=1, max_round_turns=2, max_redeals=3)
    env, redeals = shell(size=1, rules=rules, reward=reward, skip_forced=False), set()
    observations, dones = env.reset(seed=0), [False]
    while not dones[0]:
        redeals.add(round(3 * observations[0, SPARE_INDICES["redeals"]]))
        observations, rewards, dones = env.step()
        assert (rewards[0] != 0) == dones[0]
    assert redeals == {0, 1, 2, 3}


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_number_of_players_counts_and_every_seat_is_drawn(players):
    env = Shell("vector", 200, num_players=players)
    assert (env.reset(seed=0)[:, OBSERVATION_FIELDS["seats"]].sum(axis=1) == players).all()
    assert {seat for _, seat in env.matches()} == set(range(players))


def test_a_given_seat_is_kept_and_a_field_overrides_the_rules(shell):
    env = shell(seat=np.int64(2), rules=Rules(**SHORT), num_players=3)
    env.reset(seed=0)
    env.play(100)
    assert {seat for _, seat in env.matches()} == {2}
    assert env.env.unwrapped.rules == Rules(num_players=3, **SHORT)


def test_a_reset_takes_a_dealer_and_a_deck_once(shell):
    def reset(**options):
        if env.kind != "sb3":
            return np.atleast_2d(env.env.reset(options=options)[0])
        env.env.set_options(options)
        return env.env.reset()

    env, deck = shell(seat=0, skip_forced=False), list(range(NUM_CARDS))
    staged = Game(dealer=1, deck=deck).observe(0)
    assert (reset(dealer=1, deck=deck, unknown=True) == staged).all()
    assert (env.reset() != staged).any(axis=1).all()
    with pytest.raises(ValueError, match="deck"):
        reset(deck=deck[1:])


def test_a_history_is_the_learners_own_recall(shell):
    env = shell(size=2, history=12, preset="prsi", num_players=3, opponent=Lowest()).env.unwrapped
    sb3, episodes = not hasattr(env, "np_random"), env._episodes
    obs = env.reset() if sb3 else env.reset(seed=0)[0]
    for _ in range(15):
        assert sb3 or env.observation_space.contains(obs)
        for row, history in enumerate(np.atleast_2d(obs["history"])):
            assert np.array_equal(history, episodes.batch.game(row).recall(episodes.seats[row], 12))
        if episodes.terminated.any():
            break
        obs = env.step(env.action_masks().argmax(axis=-1))[0]


def test_returned_arrays_are_new_and_writing_to_them_changes_nothing(shell):
    clean, spoiled = shell(), shell()
    clean.reset(seed=1), spoiled.reset(seed=1)
    kept = []
    for _ in range(20):
        result = (*clean.step(), clean.masks(), clean.said(0, "action_mask"))
        kept.append((result, copy.deepcopy(result)))
        for array in (*spoiled.step(), spoiled.masks(), spoiled.said(0, "action_mask")):
            array[...] = 1
    assert all(data_equivalence(result, snapshot, exact=True) for result, snapshot in kept)
    assert data_equivalence(clean.play(5), spoiled.play(5), exact=True)


# Opponents


def test_an_opponent_with_memory_sees_every_step_of_its_match_and_is_asked_only_to_choose(shell):
    class Historian:
        def initial_state(self, rows):
            return [[] for _ in range(rows)]

        def watch(self, seats, actions, state):
            steps = zip(seats.tolist(), actions.tolist(), strict=True)
            return [[*history, step] for history, step in zip(state, steps, strict=True)]

        def act(self, observations, action_masks, state):
            asked.update(map(tuple, state))
            return action_masks.argmax(axis=1), state

    asked, matches, rules = set(), set(), Rules(num_players=3, **SHORT)
    env = shell(opponent=Historian(), rules=rules)
    env.reset(seed=0)
    for _ in range(60):
        env.play(1)
        matches.update(env.matches())
    finished, running = set(), set()
    for match in matches:
        game, steps = Game(rules, match[0]), []
        while not game.is_over:
            mover, legal = game.current_player, game.legal_actions()
            if mover != match[1] and len(legal) > 1:
                history = tuple(((seat - mover) % 3, action) for seat, action in steps)
                (running if match in env.matches() else finished).add(history)
            steps.append((mover, legal[0]))
            game.step(legal[0])
    assert finished and finished <= asked <= finished | running


def test_a_function_can_be_the_opponent(shell):
    plain, function = shell(opponent=Lowest()), shell(opponent=lambda view: view.legal_actions[0])
    plain.reset(seed=0), function.reset(seed=0)
    assert data_equivalence(plain.play(30), function.play(30), exact=True)


def test_an_opponents_illegal_action_is_blamed_on_it_and_its_mask_stays_hidden(shell):
    env = shell(opponent=lambda view: CATCH)
    with pytest.raises(IllegalAction, match="The opponent chose an illegal action"):
        env.reset(seed=0)
        env.play(30)
    with pytest.raises(ResetNeeded):
        env.masks()


@pytest.mark.slow
def test_a_bot_file_plays_in_its_own_process_as_it_does_in_ours(tmp_path):
    bot = write_bot(tmp_path / "bot.py", "if view.turn > 30: time.sleep(3600)")
    ours, apart = (
        Shell("vector", opponent=bot, in_process=flag, move_seconds=2) for flag in (True, False)
    )
    ours.reset(seed=0), apart.reset(seed=0)
    assert data_equivalence(ours.play(5), apart.play(5), exact=True)
    with pytest.raises(BotError, match=r"bot\.py"):
        apart.play(1000)
    apart.env.close()


def test_a_runs_own_rules_hold_where_none_are_given(shell, tmp_path):
    file = write_network(tmp_path / "agent.safetensors", own := Rules.preset("prsi"))
    assert shell(opponent=file).env.unwrapped.rules == own
    assert shell(opponent=file, hand_size=3).env.unwrapped.rules.changes(own) == {"hand_size": 3}
    assert shell(opponent=file, preset="german").env.unwrapped.rules == Rules.preset("german")


def test_the_default_opponent_is_ours_whatever_lies_in_the_folder(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "greedy").mkdir()
    write_network(tmp_path / "greedy" / "agent.safetensors", Rules.preset("prsi"))
    assert shell().env.unwrapped.rules == Rules()
    with pytest.raises(ValueError, match="both a built-in player and"):
        shell(opponent="greedy")


# Seeds and copies


@pytest.mark.parametrize("seed", [0, np.int32(7), 2**32, np.uint64(2**64 - 1)])
def test_a_seed_fixes_the_deals_the_seats_and_the_opponents(shell, seed):
    def trace(env, seed):
        return [env.reset(seed), *env.play(60)]

    used = shell(opponent="random", **SHORT)
    first = trace(used, seed)
    assert data_equivalence(first, trace(used, int(seed)), exact=True)
    assert data_equivalence(first, trace(shell(opponent="random", **SHORT), seed), exact=True)
    assert not data_equivalence(first, trace(used, int(seed) ^ 1))


def test_matches_never_repeat_and_the_opponent_gets_no_matchs_seed(shell):
    class Noting(Lowest):
        def seed(self, seed):
            given.append(seed)

    given, seeds = [], []
    env = shell(opponent=Noting())
    for seed in (3, None, None, 4):  # SB3 seeds its workers with neighbouring numbers.
        env.reset(seed)
        seeds += [match for match, _ in env.matches()]
    assert given
    assert len({*seeds, *given, 3, 4}) == len(seeds) + len(set(given)) + 2


def test_make_vec_env_takes_a_seed_and_without_one_differs():
    huge = 2**63 + 1
    assert np.array_equal(make_vec_env(4, seed=huge).reset(), Shell("sb3").reset(huge))
    assert not np.array_equal(make_vec_env(4).reset(), make_vec_env(4).reset())


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_np_random_and_its_seed_decide_the_deals_as_in_gymnasiums_own(kind):
    def trace(env, seed=None):
        return [env.reset(seed), *env.play(40)]

    one, other = Shell(kind, **SHORT), Shell(kind, **SHORT)
    unseeded = trace(one)
    assert data_equivalence(unseeded, trace(other, one.env.unwrapped.np_random_seed), exact=True)
    assert other.env.unwrapped.np_random_seed == one.env.unwrapped.np_random_seed
    traces = []
    for env, seed in ((one, 4), (other, 4), (other, 5)):
        env.env.unwrapped.np_random = np.random.default_rng(seed)
        traces.append(trace(env))
    assert data_equivalence(traces[0], traces[1], exact=True)
    assert not data_equivalence(traces[0], traces[2])
    assert data_equivalence(trace(one, 3), trace(Shell(kind, **SHORT), 3), exact=True)


def test_no_global_generator_is_read_or_changed(shell):
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before, env = states(), shell(opponent="random", **SHORT)
    if env.kind == "sb3":
        env.env.seed(None)  # SB3's own method draws from NumPy's global generator.
    for seed in (None, 1):
        env.reset(seed)
        env.play(30)
    assert states() == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_identically(shell, duplicate):
    env = shell(render_mode="ansi", **SHORT)
    env.reset(seed=2)
    env.play(7)
    twin = duplicate(env)
    assert data_equivalence(env.play(80), twin.play(80), exact=True)


# Mistakes


@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("illegal", [CATCH, -1, NUM_ACTIONS])
def test_an_illegal_action_forfeits_that_match_and_warns_once(shell, reward, illegal):
    env = shell(reward=reward, num_players=3)
    with pytest.warns(UserWarning, match="mask was ignored") as caught:
        for _ in range(2):
            env.reset(seed=0)
            actions = env.masks().argmax(axis=1)
            actions[0] = illegal
            _, rewards, dones = env.step(actions)
    assert len(caught) == 1
    assert rewards[0] == forfeit_rewards(Rules(num_players=3), reward, 0)[0]
    assert dones.tolist() == [True] + [False] * (env.size - 1)
    assert env.said(0, "illegal_action") and not env.said(0, "won")
    if env.kind != "single":
        env.step()
        assert not env.said(0, "illegal_action")


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [(CATCH, IllegalAction, "CATCH has no place"), (1.0, TypeError, "must be an integer")],
)
def test_a_refused_action_changes_nothing(shell, action, error, words):
    env, twin = shell(on_illegal="raise"), shell()
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(error, match=words):
        env.step(np.array([*env.masks().argmax(axis=1)[:-1], action]))
    assert data_equivalence(env.play(10), twin.play(10), exact=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"opponent": "nobody"}, "nobody"),
        ({"seat": 2}, "seat must be from 0 to 1"),
        ({"seat": True}, "seat must be an integer"),
        ({"reward": "score"}, "reward must be"),
        ({"skip_forced": "no"}, "skip_forced must be"),
        ({"on_illegal": "ignore"}, "on_illegal must be"),
        ({"num_players": 5}, "num_players must be"),
        ({"oponent": "x"}, "'oponent' is no option. The options: opponent, seat, .*num_players"),
        ({"history": -1}, "history must be"),
    ],
)
def test_a_bad_option_is_named(shell, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        shell(**options)


@pytest.mark.parametrize("kind", ["vector", "sb3"])
def test_a_bad_size_or_shape_is_named(kind):
    with pytest.raises(ValueError, match="must be from 1"):
        Shell(kind, 10**9)
    env = Shell(kind)
    env.reset()
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        env.step([DRAW])
    with pytest.raises(ValueError, match="seed must be"):
        env.reset(-1)


def test_a_step_needs_a_reset_before_and_after_a_match(shell):
    env = shell(**NO_CHOICE)
    with pytest.raises(ResetNeeded):
        env.step([PASS] * env.size)
    if env.kind == "single":
        env.reset(seed=0)
        with pytest.raises(ResetNeeded, match="match is over"):
            for _ in range(5):
                env.step()


# Gymnasium


@pytest.mark.filterwarnings("error", "ignore:An illegal action forfeited")
@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_gymnasiums_check_env(players, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gymnasium.make(ID, num_players=players).unwrapped, skip_render_check=players > 2)


@pytest.mark.slow
def test_importing_the_package_registers_the_environment_and_loads_no_compiler():
    code = "import sys, gymnasium, maumau_agents; gymnasium.spec('MauMau-v0'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numba", "torch", "maumau_env"} & set(loaded.stdout.split())


@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 9}])
def test_the_vector_env_answers_as_gymnasiums_own_does_over_one_env(limit):
    ours = gymnasium.make_vec(ID, 1, **SHORT, **limit)
    theirs = gymnasium.make_vec(ID, 1, vectorization_mode="sync", **SHORT, **limit)
    assert type(ours) is not type(theirs)
    (_, info), endings, truncations = theirs.reset(seed=9), 0, 0
    ours.reset(seed=9)
    for step in range(200):
        actions = info["action_mask"].argmax(axis=1) if step % 50 else np.array([CATCH])
        with warnings.catch_warnings(action="ignore"):
            *results, info = ours.step(actions)
            *expected, expected_info = theirs.step(actions)
        assert all(map(np.array_equal, results, expected))
        assert data_equivalence(info, expected_info, exact=True)
        endings, truncations = endings + ("won" in info), truncations + results[3].sum()
    assert endings > 2 and bool(truncations) == bool(limit)


def test_a_finished_row_offers_only_pass_and_its_action_is_ignored():
    env = Shell("vector", 16, on_illegal="raise", **SHORT)
    env.reset(seed=0)
    while not (dones := env.step()[2]).any():
        pass
    assert (np.argwhere(env.masks()[dones])[:, 1] == PASS).all()
    _, rewards, after = env.step(np.where(dones, 99, env.masks().argmax(axis=1)))
    assert not rewards[dones].any() and not after[dones].any()


def test_a_reset_mask_resets_only_those_rows():
    env, chosen = Shell("vector"), np.array([False, True, False, True])
    before = env.reset(seed=0)
    after, _ = env.env.reset(options={"reset_mask": chosen})
    assert (before != after).any(axis=1).tolist() == chosen.tolist()
    with pytest.raises(ValueError, match="reset_mask must be 4 bools"):
        env.env.reset(options={"reset_mask": [1, 3]})


def test_gymnasiums_vector_wrappers():
    """Gymnasium 1.2.0 cannot list the infos of its own statistics, so those are read apart."""
    envs = gymnasium.make_vec(ID, 8, reward="win", **SHORT)
    for wrapper in ("NormalizeObservation", "DictInfoToList"):
        envs = getattr(vector_wrappers, wrapper)(envs)
    counted = gymnasium.make_vec(ID, 8, reward="win", **SHORT)
    counted = vector_wrappers.NormalizeReward(vector_wrappers.RecordEpisodeStatistics(counted))
    (_, infos), _, results = envs.reset(seed=0), counted.reset(seed=0), set()
    envs.action_space.seed(0)
    for _ in range(100):
        actions = envs.action_space.sample(tuple(info["action_mask"] for info in infos))
        infos, totals = envs.step(actions)[-1], counted.step(actions)[-1]
        ended = (row for row, info in enumerate(infos) if "won" in info)
        results |= {(infos[row]["won"], totals["episode"]["r"][row]) for row in ended}
    assert results and results <= {(True, 1), (False, -1)}


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_every_match_is_rendered(shell, mode):
    env, single = shell(size=2, render_mode=mode), Shell("single", render_mode=mode)
    env.reset(seed=0), single.reset(seed=0)
    picture, one = env.env.render(), single.env.render()
    if env.kind == "vector":
        assert len(picture) == 2 and not np.array_equal(*picture)
    elif mode == "ansi":
        assert len(picture) > 0.75 * env.size * len(one)
    else:
        assert picture.size == env.size * one.size


# Stable-Baselines3


@pytest.mark.filterwarnings("error", "ignore:An illegal action forfeited")
def test_sb3s_check_env():
    from stable_baselines3.common.env_checker import check_env

    check_env(gymnasium.make(ID))


def test_sb3s_episode_info_adds_up():
    env, returns, lengths, endings = Shell("sb3", **SHORT), np.zeros(4), np.zeros(4), 0
    env.reset(seed=0)
    for _ in range(100):
        _, rewards, dones = env.step()
        returns, lengths = returns + rewards, lengths + 1
        for row in np.flatnonzero(dones):
            episode = env.said(row, "episode")
            assert (episode["r"], episode["l"]) == (returns[row], lengths[row])
            returns[row], lengths[row], endings = 0, 0, endings + 1
    assert endings > 4


def test_sb3_truncates_and_keeps_the_last_observation():
    env, endless = Shell("sb3", max_episode_steps=3), Shell("sb3")
    env.reset(seed=0), endless.reset(seed=0)
    assert [dones.tolist() for *_, dones in env.play(3)] == [[False] * 4] * 2 + [[True] * 4]
    for info, last in zip(env.info, endless.play(3)[-1][0], strict=True):
        assert info["TimeLimit.truncated"] and info["episode"]["l"] == 3 and "won" not in info
        assert np.array_equal(info["terminal_observation"], last)


@pytest.mark.parametrize("indices", [None, 2, -1, [3, 1], range(2), np.array([1, 1]), []])
def test_sb3_answers_for_some_rows_as_its_own_vec_env_does(indices):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    def answers(venv):
        venv.reset()
        venv.set_attr("note", "old")
        venv.set_attr("note", "new", indices)
        venv.env_method("reset", indices=indices, options=staged)
        with pytest.raises(IndexError):
            venv.get_attr("note", 4)
        return [
            venv.get_attr("note"),
            venv.get_attr("rules", indices),
            venv.get_attr("seat", indices),
            venv.env_is_wrapped(Monitor, indices),
            [mask.tolist() for mask in venv.env_method("action_masks", indices=indices)],
            [game.observe(0).tobytes() == dealt for game in venv.get_attr("game")],
        ]

    options = {"seat": 0, "skip_forced": False}
    staged = {"dealer": 1, "deck": list(range(NUM_CARDS))}
    dealt = Game(**staged).observe(0).tobytes()
    theirs = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, **options))] * 4)
    assert answers(make_vec_env(4, **options)) == answers(theirs)


def test_sb3_asks_for_the_masks_by_name():
    env = make_vec_env(4, seed=0)
    env.reset()
    assert env.has_attr("action_masks") and not env.has_attr("nothing")
    assert np.array_equal(
        env.env_method("action_masks", indices=[3, 1]), env.action_masks()[[3, 1]]
    )
    assert np.array_equal(env.env_method("action_masks", indices=2), env.action_masks()[[2]])


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_maskable_ppo_and_its_evaluation_keep_to_the_masks_and_plain_evaluation_does_not():
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.vec_env import VecNormalize

    def strict():
        return VecNormalize(make_vec_env(8, seed=0, on_illegal="raise", **SHORT))

    model = MaskablePPO("MlpPolicy", strict(), n_steps=16, n_epochs=1, device="cpu")
    masked = MaskableEvalCallback(strict(), eval_freq=16, verbose=0)
    model.learn(128, callback=masked)
    assert np.isfinite(masked.last_mean_reward)
    with pytest.raises(IllegalAction):
        model.learn(128, callback=EvalCallback(strict(), eval_freq=16, verbose=0))


def test_a_loaded_model_replays_its_first_deals_unless_the_env_is_seeded_again(tmp_path):
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", make_vec_env(4), n_steps=16, seed=1, device="cpu")
    first = model.env.reset()
    model.save(tmp_path / "model.zip")
    for seed, replayed in ((None, True), (2, False)):
        env = make_vec_env(4)
        MaskablePPO.load(tmp_path / "model.zip", env, device="cpu")
        if seed:
            env.seed(seed)
        assert np.array_equal(env.reset(), first) == replayed


@pytest.mark.slow
def test_masks_reach_a_subproc_vec_env_whose_workers_are_spawned():
    from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
    from stable_baselines3.common.vec_env import SubprocVecEnv

    workers = SubprocVecEnv([partial(gymnasium.make, ID, on_illegal="raise")], "spawn")
    try:
        local = Shell("single")
        workers.seed(3)
        assert is_masking_supported(workers)
        assert np.array_equal(workers.reset(), local.reset(3))
        for _ in range(10):
            assert np.array_equal(get_action_masks(workers), local.masks())
            assert np.array_equal(workers.step(local.masks().argmax(axis=1))[0], local.step()[0])
    finally:
        workers.close()
