import json
import os
import runpy
import shutil
import signal
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from maumau_agents import DEFER, TextEnv, datasets, make_agent, write_dataset
from maumau_agents._util.outputs import lock_directory
from maumau_agents.cli import main
from maumau_agents.datasets import folder as folders
from maumau_agents.datasets import shards
from maumau_env import CATCH, Game, Record, Rules, action_name, records_to_arrays
from sample_bots import write_bot, write_network

ROOT = Path(__file__).parents[3]
DATA = ROOT / "tests" / "data"
RULES = Rules(num_players=3, target_score=80)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(datasets, "LARGEST_SHARD", 8)
    monkeypatch.setattr(datasets, "LARGEST_IF_SLOW", 8)
    monkeypatch.setattr(shards, "GROUP_ROWS", 300)


@pytest.fixture
def made(tmp_path):
    def made(agents, rules=RULES, matches=20, seed=0, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        card = write_dataset(agents, folder, rules, matches, seed, **options)
        assert card == json.loads((folder / "_card.json").read_text())
        rows = pd.read_parquet(folder)
        assert (card["complete"], card["matches"], card["rows"]) == (True, matches, len(rows))
        assert list(card["columns"]) == list(rows)
        return rows

    return made


def records_of(rows, rules=RULES):
    return [Record(rules, part.seed.iloc[0], part.action) for _, part in rows.groupby("match")]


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


@pytest.mark.slow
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


def test_a_player_that_picks_by_chance_does_so_at_its_own_rates(made):
    rows = made("random", Rules(), matches=8)
    masks = np.stack(rows["mask"])
    lowest = (rows.action == masks.argmax(axis=1))[masks.sum(axis=1) == 3]
    assert len(lowest) > 500
    assert 0.28 < lowest.mean() < 0.39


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
    assert_same(*(part.drop(columns=["reward", "done"]) for part in (chosen, expected)))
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
    write = folders.write_atomically

    def progress(finished, total):
        if moment == "playing" and finished > 10:
            signal.raise_signal(number)

    def write_and_signal(path, content):
        write(path, content)
        if moment == "writing":
            signal.raise_signal(number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="holds 8 matches"):
        patch.setattr(folders, "write_atomically", write_and_signal)
        write_dataset("greedy", folder, RULES, 20, 0, epsilon=0.1, progress=progress)
    card = json.loads((folder / "_card.json").read_text())
    assert (card["complete"], card["rows"]) == (False, len(pd.read_parquet(folder)))
    assert write_dataset("greedy", folder, RULES, 20, epsilon=0.1, resume=True)["complete"]
    assert_same(pd.read_parquet(folder), whole)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilon": 0.2}, "epsilon 0.0, not 0.2"),
        ({"rules": Rules.preset("prsi", seven_draws=3)}, "seven_draws 2, not 3"),
        ({"agents": ["greedy", "random"]}, "agents bot, not greedy, random"),
        ({"seed": 1}, "seed 0, not 1"),
        ({"rules": Rules.preset("prsi", max_redeals=0)}, "max_redeals 10, not 0"),
        ({"agents": "bot=random"}, "bot's full_name greedy, not random"),
    ],
)
def test_resuming_names_the_one_setting_that_differs(tmp_path, change, message):
    call = {"agents": "bot=greedy", "out": tmp_path, "rules": "prsi", "matches": 2, "seed": 0}
    write_dataset(**call)
    with pytest.raises(ValueError, match=f"begun with {message}.$"):
        write_dataset(**call | change, resume=True)


def test_the_card_tells_agents_apart_and_says_what_they_were_not_trained_for(tmp_path):
    agents = [lambda view: DEFER, lambda view: DEFER, "champion-v1"]
    first, second, champion = write_dataset(agents, tmp_path, "tiny", 2)["agents"]
    assert first["name"] != second["name"]
    assert "ranks" in champion["unfamiliar_rules"]
    assert len(champion["weights_sha256"]) == 64


@pytest.mark.slow
def test_a_bot_cannot_move_the_data_or_hide_the_summary(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("elsewhere").mkdir()
    Path("bot.py").write_text(
        "import io, os, sys\n"
        f"os.chdir({str(tmp_path / 'elsewhere')!r}); sys.stdout = io.StringIO()\n"
        "def play(view): return view.legal_actions[0]"
    )
    assert main(["dataset", "bot.py", "--preset", "prsi", "--matches", "2", "--out", "data"]) == 0
    assert "Wrote data: 2 matches" in capsys.readouterr().out
    assert pd.read_parquet("data").done.sum() == 2


def test_only_the_shard_in_hand_is_in_memory(tmp_path, monkeypatch):
    write, played, alive = shards._moves, [], []

    def noting(matches, *arguments):
        alive.append(sum(record() is not None for record in played))
        played.extend(weakref.ref(match.record) for match in matches)
        return write(matches, *arguments)

    monkeypatch.setattr(shards, "_moves", noting)
    write_dataset("greedy", tmp_path, "prsi", 30)
    assert alive == [0, 0, 0, 0]


def test_the_card_counts_the_rounds_and_one_dealt_again_pays_nothing(tmp_path, capsys):
    words = "--rule target_score=1 --rule max_round_turns=2 --rule max_redeals=3 --reward points"
    assert main(["dataset", "greedy", *words.split(), "--matches=10", f"--out={tmp_path}"]) == 0
    assert "100.0% of the rounds were blocked" in capsys.readouterr().out
    card, rows = json.loads((tmp_path / "_card.json").read_text()), pd.read_parquet(tmp_path)
    assert (card["rounds"], card["blocked_rounds"], card["endgame_rounds"]) == (40, 40, 0)
    assert list(np.stack(rows.reward).any(axis=1)) == list(rows.done)


@pytest.mark.slow
def test_two_data_sets_share_no_match_by_default_and_the_card_repeats_one(made, tmp_path):
    for name in "train", "test":
        assert (
            main(["dataset", "greedy", "--preset=prsi", "--matches=20", f"--out={tmp_path / name}"])
            == 0
        )
    train, test = pd.read_parquet(tmp_path / "train"), pd.read_parquet(tmp_path / "test")
    assert not set(train.seed) & set(test.seed)
    assert not set(made("greedy", seed=None).seed) & set(made("greedy", seed=None).seed)
    seed = json.loads((tmp_path / "test" / "_card.json").read_text())["seed"]
    assert_same(test, made("greedy", "prsi", seed=seed))


def test_the_seed_survives_a_cast_to_int64_as_hugging_face_makes_it(made):
    for seed in range(6):
        rows = made("greedy", "prsi", 1, seed)
        (record,) = records_of(rows.astype({"seed": np.int64}), "prsi")
        assert record.winner is not None


def test_a_runs_own_rules_hold_where_none_are_typed(tmp_path):
    file = write_network(tmp_path / "agent.safetensors", Rules(target_score=1, hand_size=3))
    for name, flags, size in ("own", [], 3), ("typed", ["--preset=prsi"], 4):
        assert main(["dataset", str(file), "--matches=2", f"--out={tmp_path / name}", *flags]) == 0
        assert (
            json.loads((tmp_path / name / "_card.json").read_text())["rules"]["hand_size"] == size
        )


# Resuming


@pytest.fixture
def begun(tmp_path):
    """A whole data set of three shards with a seed of its own, and the call that resumes it."""
    card = write_dataset("greedy", tmp_path, "prsi", 20)
    rows = pd.read_parquet(tmp_path)

    def resume():
        assert write_dataset("greedy", tmp_path, "prsi", 20, resume=True) == card
        assert json.loads((tmp_path / "_card.json").read_text()) == card
        assert_same(pd.read_parquet(tmp_path), rows)

    return resume


@pytest.mark.parametrize("lost", ["_card 1 2", "_card", "0", "1", "0 1 2"])
def test_a_resume_writes_whatever_is_missing(begun, tmp_path, lost):
    for name in lost.split():
        (tmp_path / ("_card.json" if name == "_card" else f"part-00000{name}.parquet")).unlink()
    begun()


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    column = pq.read_metadata(path).row_group(0).column(0)
    data[column.dictionary_page_offset + column.total_compressed_size - 9] ^= 1
    path.write_bytes(data)


def from_another_set(path):
    write_dataset("greedy", path.parent / "_other", "prsi", 20)
    shutil.copy(path.parent / "_other" / path.name, path)


DAMAGES = {
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:2000]),
    "empty": lambda path: path.write_bytes(b""),
    "a flipped byte": flip_a_byte,
    "fewer rows": lambda path: pq.write_table(pq.read_table(path)[:5], path),
    "another shard": lambda path: shutil.copy(path.with_name("part-000000.parquet"), path),
    "another set's": from_another_set,
}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *(("part-000001.parquet", damage) for damage in DAMAGES),
        *((name, "another shard") for name in ("part-000003.parquet", "mine.parquet")),
        ("_card.json", "empty"),
    ],
)
def test_a_resume_names_a_file_that_is_not_sound_and_leaves_it(begun, tmp_path, name, damage):
    DAMAGES[damage](path := tmp_path / name)
    damaged = path.read_bytes()
    with pytest.raises(ValueError, match=f"{name} is damaged, or no part of this data set"):
        begun()
    assert path.read_bytes() == damaged
    path.unlink()
    begun()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_data_set_is_written_again_as_it_was(tmp_path, version):
    stored = DATA / f"dataset-v{version}"
    folder = shutil.copytree(stored, tmp_path / "copy", ignore=shutil.ignore_patterns("*.parquet"))
    with pytest.raises(ValueError, match="already holds a data set"):
        write_dataset("greedy", folder)
    card = write_dataset(["greedy", "expert-v1"], folder, "prsi", 2, epsilon=0.25, resume=True)
    assert card == json.loads((stored / "_card.json").read_text()) and card["version"] == version
    assert_same(pd.read_parquet(folder), pd.read_parquet(stored))


@pytest.mark.parametrize("rules", [RULES, Rules.preset("tiny")])
def test_chats_are_the_text_environments_and_replay_the_matches(made, rules):
    options = {"rules": rules, "matches": 9, "epsilon": 0.1, "reward": "points"}
    moves = made(["greedy", "expert"], skip_forced=True, **options)
    chats = made(["greedy", "expert"], chat=True, **options).set_index(["match", "seat"])
    env, expected = TextEnv(rules, None), {}
    for match, rows in moves.groupby("match"):
        text, _ = env.reset(seed=rows.seed.iloc[0])
        for seat, action, agent in zip(rows.seat, rows.action, rows.agent, strict=True):
            reply = f"Move: {action_name(action)}"
            expected.setdefault((match, seat), []).extend([("user", text), ("assistant", reply)])
            text, *_ = env.step(reply)
            assert chats.agent[match, seat] == agent
        paid = Record.from_game(env.game).to_arrays("points")["reward"].sum(axis=0)
        returns = chats["return"][match]
        assert np.allclose(returns, paid[returns.index], atol=1e-6)
    assert {
        key: [(message["role"], message["content"]) for message in messages]
        for key, messages in chats.messages.items()
    } == expected


def test_stored_chats_go_on_as_chats_alone(tmp_path):
    folder = shutil.copytree(DATA / "dataset-v2-chat", tmp_path / "copy")
    words = f"dataset greedy --matches 2 --out {folder} --resume".split()
    assert main(words) == 2
    assert main([*words, "--chat"]) == 0
    assert pd.read_parquet(folder).messages[0][-1]["content"].startswith("Move: ")


def test_a_released_data_set_goes_on_by_the_same_command_under_its_old_rules(tmp_path, monkeypatch):
    """The first release wrote both shards, with two matches in each."""
    monkeypatch.setattr(datasets, "LARGEST_SHARD", 2)
    stored, folder = DATA / "dataset-v1-two-shards", tmp_path / "copy"
    shutil.copytree(stored, folder, ignore=shutil.ignore_patterns("part-000001.*"))
    words = (
        f"dataset champion greedy --preset prsi --matches 4 --epsilon 0.25 --out {folder} --resume"
    )
    assert main([*words.split(), "--rule", "max_redeals=5"]) == 2
    assert main(words.split()) == 0
    assert (folder / "_card.json").read_text() == (stored / "_card.json").read_text()
    rows, released = pd.read_parquet(folder), pd.read_parquet(stored)
    assert_same(rows.drop(columns="probability"), released.drop(columns="probability"))
    np.testing.assert_allclose(rows.probability, released.probability, atol=1e-5)


def test_a_folder_in_use_or_of_a_later_version_is_refused(tmp_path):
    with lock_directory(tmp_path, ""), pytest.raises(ValueError, match="Another run"):
        write_dataset("greedy", tmp_path)
    (tmp_path / "_card.json").write_text('{"format": "maumau dataset", "version": 3}')
    with pytest.raises(ValueError, match="has version 3"):
        write_dataset("greedy", tmp_path, resume=True)


# Mistakes


@pytest.mark.slow
@pytest.mark.parametrize(("body", "cause"), [("time.sleep(3600)", "0.5"), ("os._exit(0)", "exit")])
def test_a_bot_cannot_hold_or_end_the_command(tmp_path, capsys, body, cause):
    bot = write_bot(tmp_path / "bot.py", body)
    words = ["--matches=2", "--move-seconds=0.5", f"--out={tmp_path / 'data'}"]
    assert main(["dataset", f"ann={bot}", *words]) == 2
    error = capsys.readouterr().err
    assert "dataset: ann " in error and cause in error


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
        write_dataset({"good": "greedy", "bad": bot}, tmp_path, matches=4)


def test_the_command(tmp_path, capsys):
    words = f"greedy --preset prsi --matches 3 --skip-forced --seed 5 --out {tmp_path}"
    assert main(["dataset", *words.split()]) == 0
    assert "3 matches" in capsys.readouterr().out
    first = pd.read_parquet(tmp_path).iloc[0]
    rules = Rules(**json.loads((tmp_path / "_card.json").read_text())["rules"])
    assert rules == Rules.preset("prsi")
    assert Game(rules, first.seed).hands != Game(rules, 5).hands


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("greedy --epsilon nan", "epsilon must be from 0 to 1"),
        ("greedy --matches 0", "matches must be from 1"),
        ("gredy", "Did you mean greedy?"),
    ],
)
def test_a_mistake_is_one_line_and_makes_no_folder(tmp_path, capsys, words, message):
    assert main(["dataset", *words.split(), "--out", str(tmp_path / "data")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_example_clones_a_player(tmp_path, monkeypatch):
    import torch

    monkeypatch.undo()
    write_dataset("expert-v1", tmp_path, matches=120, seed=0, epsilon=0.05, skip_forced=True)
    words = ["clone_player.py", str(tmp_path), "--epochs", "5", "--matches", "1000"]
    monkeypatch.setattr("sys.argv", words)
    with torch.random.fork_rng():
        example = runpy.run_path(str(ROOT / "examples" / words[0]), run_name="__main__")
    assert example["result"].ci95[0] > 0.5
