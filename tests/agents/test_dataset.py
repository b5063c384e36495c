import json
import os
import runpy
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from maumau_agents import DEFER, evaluate, make_agent
from maumau_agents.datasets import columns, dataset, writing
from maumau_agents.locks import claimed
from maumau_env import CATCH, Record, Rules, records_to_arrays

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "data" / "dataset-v1"
RULES = Rules(num_players=3, target_score=80)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(writing, "LARGEST_SHARD", 8)
    monkeypatch.setattr(writing, "LARGEST_IF_SLOW", 8)
    monkeypatch.setattr(columns, "GROUP_ROWS", 300)


@pytest.fixture
def made(tmp_path):
    def made(agents, rules=RULES, matches=20, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        card = dataset(agents, folder, rules, matches, **options)
        assert card == json.loads((folder / "_card.json").read_text())
        rows = pd.read_parquet(folder)
        assert (card["complete"], card["matches"], card["rows"]) == (True, matches, len(rows))
        assert list(card["columns"]) == list(rows)
        return rows

    return made


def records_of(rows, rules=RULES):
    return [Record(rules, each.seed.iloc[0], each.action) for _, each in rows.groupby("match")]


def assert_same(first, second):
    assert list(first) == list(second)
    for name in first:
        np.testing.assert_array_equal(np.stack(first[name]), np.stack(second[name]), name)


@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_rows_are_those_of_whole_and_distinct_matches(made, reward):
    rows = made(["expert-v1", "plain=greedy"], epsilon=0.1, reward=reward)
    records = records_of(rows)
    assert len({record.seed for record in records}) == len({r.moves for r in records}) == 20
    for name, expected in records_to_arrays(records, reward).items():
        np.testing.assert_array_equal(np.stack(rows[name]), expected, name, strict=True)
    assert rows.done.sum() == 20
    for _, match in rows.groupby("match"):
        paid = np.stack(match.reward)
        returns = [paid[move:, seat].sum() for move, seat in enumerate(match.seat)]
        np.testing.assert_allclose(match["return"], returns, atol=1e-5)
        assert list(match.move) == list(range(len(match)))
        assert (match.groupby("seat").agent.nunique() == 1).all()
    assert len(rows.groupby(["seat", "agent"])) == 3 * 2
    assert set(rows.agent) == {"expert-v1", "plain"}


def test_a_player_against_itself_plays_no_match_twice(made):
    rows = made("expert-v1", Rules(target_score=1), matches=40)
    assert len({record.moves for record in records_of(rows, Rules(target_score=1))}) == 40


def test_the_probability_is_the_agents_own_mixed_with_epsilon(made):
    rows = made(["greedy", "champion-v1"], epsilon=0.25)
    for name, own in rows.groupby("agent"):
        masks = np.stack(own["mask"])
        policy = make_agent(name, RULES, 0).probabilities(np.stack(own.observation), masks)
        taken, options = policy[np.arange(len(own)), own.action], masks.sum(axis=1)
        np.testing.assert_allclose(own.probability, 0.75 * taken + 0.25 / options, atol=1e-5)
        assert (taken[~own.explored] > 0).all()
        assert (taken == 0).any()
        assert not own.explored[options == 1].any()
        assert 0.2 < own.explored[options > 1].mean() < 0.3


def test_an_agent_that_tells_no_probabilities_gets_none_made_up(made):
    rows = made([lambda view: DEFER], matches=2)
    assert list(rows.probability.isna()) == list(np.stack(rows["mask"]).sum(axis=1) > 1)


def test_an_agent_gets_its_history_and_watches_the_random_moves_too(made):
    class Reader:
        history = 4

        def act(self, observations, action_masks, histories):
            return self.probabilities(observations, action_masks, histories).argmax(axis=1)

        def probabilities(self, observations, action_masks, histories):
            assert histories.shape == (len(action_masks), 4)
            assert histories.all()
            return np.eye(41)[action_masks.argmax(axis=1)]

    watched = []

    class Watcher:
        def initial_state(self, rows):
            return np.zeros(rows)

        def act(self, observations, action_masks, state):
            return action_masks.argmax(axis=1), state

        def watch(self, seats, actions, state):
            watched.extend(actions)
            return state

    rows = made({"reader": Reader(), "watcher": Watcher()}, Rules(), matches=1, epsilon=0.3)
    assert watched == list(rows.action)
    assert rows.probability[rows.agent == "reader"].notna().all()


@pytest.mark.parametrize("rules", [RULES, Rules.preset("tiny")])
def test_forced_moves_are_left_out_and_no_reward_with_them(made, rules):
    options = {"rules": rules, "epsilon": 0.1, "reward": "points"}
    every, chosen = made("greedy", **options), made("greedy", skip_forced=True, **options)
    expected = every[np.stack(every["mask"]).sum(axis=1) > 1]
    assert_same(*(each.drop(columns=["reward", "done"]) for each in (chosen, expected)))
    for _, match in chosen.groupby("match"):
        assert list(match.done) == [False] * (len(match) - 1) + [True]
        paid = np.stack(match.reward)
        returns = [paid[row:, seat].sum() for row, seat in enumerate(match.seat)]
        np.testing.assert_allclose(match["return"], returns, atol=1e-5)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot catch SIGTERM.")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("moment", ["playing", "writing"])
def test_a_signal_keeps_whole_shards_and_resuming_gives_the_same_data(
    made, tmp_path, monkeypatch, number, moment
):
    whole, folder = made("greedy", epsilon=0.1), tmp_path / "cut"
    write = writing.write_atomically

    def progress(finished, total):
        if moment == "playing" and finished > 10:
            signal.raise_signal(number)

    def write_and_signal(path, content):
        write(path, content)
        if moment == "writing":
            signal.raise_signal(number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="holds 8 matches"):
        patch.setattr(writing, "write_atomically", write_and_signal)
        dataset("greedy", folder, RULES, 20, epsilon=0.1, progress=progress)
    card = json.loads((folder / "_card.json").read_text())
    assert (card["complete"], card["rows"]) == (False, len(pd.read_parquet(folder)))
    with pytest.raises(ValueError, match=r"begun with epsilon 0\.1, not 0\.2"):
        dataset("greedy", folder, RULES, 20, epsilon=0.2, resume=True)
    assert dataset("greedy", folder, RULES, 20, epsilon=0.1, resume=True)["complete"]
    assert_same(pd.read_parquet(folder), whole)


def test_the_stored_data_set_is_what_is_written_today(made, tmp_path):
    stored = pd.read_parquet(STORED)
    assert_same(stored, made(["greedy", "expert-v1"], "prsi", 2, epsilon=0.25))
    (shard,) = STORED.glob("*.parquet")
    assert json.loads(pq.read_schema(shard).metadata[b"maumau"])["version"] == 1
    with pytest.raises(ValueError, match="already holds a data set"):
        dataset("greedy", shutil.copytree(STORED, tmp_path / "copy"))


def test_a_folder_in_use_or_with_other_shards_is_refused(tmp_path):
    with claimed(tmp_path, ""), pytest.raises(ValueError, match="Another run"):
        dataset("greedy", tmp_path)
    (tmp_path / "mine.parquet").touch()
    with pytest.raises(ValueError, match="already holds Parquet files"):
        dataset("greedy", tmp_path, resume=True)


class Unsure:
    def act(self, observations, action_masks):
        return action_masks.argmax(axis=1)

    def probabilities(self, observations, action_masks):
        return action_masks


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        (lambda view: 1 / 0, "bad failed. ZeroDivisionError"),
        (lambda view: CATCH, "bad chose an illegal action"),
        (Unsure(), "bad failed.* add up to 1"),
    ],
)
def test_a_failing_agent_is_named(tmp_path, bot, message):
    with pytest.raises(ValueError, match=message):
        dataset({"good": "greedy", "bad": bot}, tmp_path, matches=4)


def test_the_example_clones_a_player(tmp_path, monkeypatch):
    import torch

    monkeypatch.undo()
    dataset("expert-v1", tmp_path, matches=200, epsilon=0.05, skip_forced=True)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        clone = runpy.run_path(ROOT / "examples" / "clone_player.py")["learn"](tmp_path, epochs=6)
    (result,) = evaluate([clone], against=["greedy"], matches=1000)
    assert result.ci95[0] > 0.5
