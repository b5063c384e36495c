"""The folders that each release has left resume with the meaning that they had."""

import json
import shutil

import numpy as np
import pytest

from maumau_agents import TrainSettings, evaluate, make_agent, train
from maumau_agents.cli import main
from maumau_agents.players.networks.agent_file import AgentFile
from maumau_agents.training.run_dir import RunFolder
from maumau_env import Rules
from tiny_runs import ROOT, saved

TIMED = Rules.preset("timed")
OLD_PRSI = Rules.preset("prsi", free_stocks=None, max_redeals=0, max_round_turns=200)


def copy_of(name, tmp_path, **changes):
    folder = RunFolder(shutil.copytree(ROOT / "tests" / "data" / name, tmp_path / "run"))
    if changes:
        folder.settings.write_text(json.dumps(saved(folder.path) | changes))
    return folder


@pytest.mark.parametrize(
    ("name", "rules", "settings"),
    [
        ("run-v1", TIMED, {"learner": "batch_ppo", "learn_share": 1, "minibatch": 512, "pool": 1}),
        ("run-v2", OLD_PRSI, {"optimiser": "adam", "haste": 0, "attack_share": 0.15}),
        ("run-v2-maskable", TIMED, {"learner": "maskable_ppo", "opponent": "builtin:champion-v2"}),
        ("network-v1", TIMED, {"learner": "batch_ppo", "network": "net.py:Net"}),
        ("run-v3", Rules(), {"opponent": ["self", "builtin:champion-v1"], "magnet": 0.1}),
    ],
)
def test_a_stored_run_resumes_under_its_own_rules_and_settings(tmp_path, name, rules, settings):
    folder = copy_of(name, tmp_path)
    (history, before), fields = folder.load(), AgentFile.load(folder.agent).fields
    train(TrainSettings(folder.path, resume=True, reports=0))  # Nothing is left to do.
    after = folder.load()[1]
    assert all(np.array_equal(before[key], after[key]) for key in before if "pool/" not in key)
    train(TrainSettings(folder.path, resume=True, steps=history.steps + 1))
    assert folder.load()[0].steps > history.steps
    agent, now = AgentFile.load(folder.agent), saved(folder.path)
    assert agent.rules == Rules.from_dict(now["rules"]) == rules
    assert agent.fields == fields
    assert now.items() >= (settings | {"format_version": 3}).items()
    assert make_agent(folder.agent)


@pytest.mark.slow
def test_the_agent_of_version_1_is_as_good_after_a_resume(tmp_path):
    folder = copy_of("run-v1", tmp_path)
    path = train(TrainSettings(folder.path, resume=True, steps=folder.load()[0].steps + 1))
    assert evaluate([path], matches=400)[0].win_rate > 0.4


@pytest.mark.parametrize(
    ("version", "stored", "meant"),
    [
        (1, "Champion", "builtin:champion-v1"),
        (1, "search@4", "builtin:search-v1@4"),
        (2, "Old=champion", "Old=builtin:champion-v2"),
        (2, "hoarder", "builtin:hoarder-v1"),
        (2, "greedy", "builtin:greedy"),
        (2, "/runs/a=champion", "/runs/a=champion"),
    ],
)
def test_a_stored_name_keeps_its_meaning(tmp_path, version, stored, meant):
    folder = copy_of("run-v2-maskable", tmp_path, format_version=version, opponent=stored)
    assert folder.load_settings().opponent == meant
    assert TrainSettings.load(folder.settings, out=folder.path) == folder.load_settings()


def test_an_attack_of_version_1_resumes_as_one_start_against_its_own_victim(tmp_path, capsys):
    folder = copy_of("run-v1", tmp_path, opponent="champion", start_from="champion", pool=0)
    history, arrays = folder.load()
    del arrays["pool/0"]
    folder.save(history, arrays, AgentFile.load(folder.agent))
    again = [f"--out={folder.path}", "--resume", f"--steps={history.steps + 1}", "--matches=2"]
    assert main(["exploit", "greedy", *again, "--reports=0"]) == 2
    assert "champion-v1, not greedy" in capsys.readouterr().err
    assert main(["exploit", "champion", *again, "--reports=0"]) == 0
    printed = capsys.readouterr().out
    assert "matches against champion-v1, by " in printed
    assert "started from champion-v1." in printed
    assert not folder.trials.exists()


def test_stored_stages_of_version_3_go_on(tmp_path):
    folder = copy_of("stages-v3", tmp_path)
    assert main(["train", f"--out={folder.path}", "--resume"]) == 0
    assert saved(folder.path / "attack")["opponent"] == str(folder.path / "first/agent.safetensors")
