"""`maumau export`, and ONNX models as agents."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import evaluate, make_agent
from maumau_agents.cli import main
from maumau_agents.play_loop import Isolation
from maumau_agents.players.loading.factory import factory_for
from maumau_env import CATCH, MAU, MAU_MAU, PASS, Batch, Rules
from sample_bots import SHORT

onnx = pytest.importorskip("onnx")
DATA = Path(__file__).parents[2] / "data"
UNIFORM = """
    flags = Cast<to = 1>(action_mask)
    axes = Constant<value = int64[1] {1}>()
    sums = ReduceSum(flags, axes)
    probabilities = Div(flags, sums)
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*words):
    return main(["export", *map(str, words), "--onnx", "model.onnx"])


def positions(rules, count):
    """Of `greedy`, which sometimes slips and so can be caught."""
    batch, greedy = Batch(rules, 100, seed=1), make_agent("greedy", rules, 0)
    seen, masks = [], []
    for step in range(count // 100):
        seen.append(batch.observations.copy())
        masks.append(batch.action_masks.copy())
        batch.step(greedy.act(seen[-1], masks[-1]) if step % 4 else batch.random_actions())
    return np.concatenate(seen), np.concatenate(masks)


def write_model(body=UNIFORM, inputs="float[n, 256] observation, bool[n, 41] action_mask"):
    head = '<ir_version: 7, opset_import: ["" : 13]>'
    text = f"{head} bot ({inputs}) => (float[n, 41] probabilities) {{{body}}}"
    onnx.save(onnx.parser.parse_model(text), "own.onnx")
    return "own.onnx"


@pytest.mark.parametrize("players", [2, 4])
def test_the_exported_champion_gives_its_sources_move_in_every_position(players):
    assert export("champion-v1", "--players", players) == 0
    seen, masks = positions(Rules(players), 10_000)
    source = make_agent("champion-v1", Rules(players)).act(seen, masks)
    assert {MAU, MAU_MAU, CATCH} <= set(source.tolist())
    assert np.array_equal(make_agent("model.onnx").probabilities(seen, masks), np.eye(41)[source])


@pytest.mark.parametrize(("name", "rules"), [("champion-v2", "timed"), (DATA / "run-v2", "prsi")])
def test_an_agent_that_samples_exports_its_probabilities(name, rules):
    assert export(name, "--preset", rules) == 0
    rows, agent = positions(rules, 2000), make_agent("model.onnx", seed=0)
    source = make_agent(name, rules).probabilities(*rows)
    assert np.allclose(agent.probabilities(*rows), source, atol=1e-4)
    twin, drawn = copy.deepcopy(agent), agent.act(*rows)
    assert np.array_equal(twin.act(*rows), drawn)
    assert source[np.arange(2000), drawn].mean() == pytest.approx(
        (source**2).sum(1).mean(), abs=0.03
    )


def test_a_model_keeps_the_rules_that_it_was_exported_for():
    assert export("champion", "--preset", "prsi", "--players", 3) == 0
    assert make_agent("model.onnx").rules == Rules.preset("prsi", num_players=3)
    assert make_agent("model.onnx", "prsi").unfamiliar_rules == ("num_players",)


def test_a_model_of_version_1_still_plays_as_its_source():
    rows = positions("timed", 1000)
    stored = make_agent(DATA / "model-v1.onnx")
    assert stored.rules == Rules.preset("timed")
    assert np.array_equal(stored.act(*rows), make_agent(DATA / "run-v1").act(*rows))


def test_any_model_with_the_contract_plays():
    seen, masks = positions(None, 200)
    agent = make_agent(write_model())
    assert np.allclose(agent.probabilities(seen, masks), masks / masks.sum(1, keepdims=True))
    assert agent.act(seen[:2], 0 * masks[:2]).tolist() == [PASS, PASS]


@pytest.mark.slow
def test_a_model_is_evaluated_in_a_process_of_its_own():
    assert Isolation().separates(factory_for(write_model()))
    assert evaluate(["own.onnx"], rules=SHORT, matches=4)[0].matches == 4


def test_weights_beside_a_model_are_read_from_any_folder(tmp_path):
    export("champion-v1")
    rows, model = positions(None, 200), onnx.load("model.onnx")
    (tmp_path / "apart").mkdir()
    onnx.save(model, "apart/m.onnx", save_as_external_data=True, location="m.onnx.data")
    assert np.array_equal(
        make_agent("apart/m.onnx").act(*rows), make_agent("model.onnx").act(*rows)
    )


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"inputs": "float[n, 256] x, bool[n, 41] action_mask"}, "It takes x, action_mask"),
        ({"inputs": "float[1, 256] observation, bool[1, 41] action_mask"}, r"any n, not \[1, 256"),
        ({"body": "probabilities = Cast<to = 1>(action_mask)"}, "add up to 1"),
        ({"body": "probabilities = Nonsense(action_mask)"}, "no usable ONNX model"),
    ],
)
def test_a_model_that_breaks_the_contract_is_refused_with_the_cause(model, cause):
    with pytest.raises(ValueError, match=cause):
        make_agent(write_model(**model)).act(*positions(None, 100))


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("greedy", "greedy is no network of ours"),
        ("search", "search is no network of ours"),
        (DATA / "network-v1" / "agent.py", "only our perceptrons"),
    ],
)
def test_what_cannot_be_exported_is_told_so(agent, cause, capsys):
    assert export(agent) == 2
    assert cause in capsys.readouterr().err
    assert not Path("model.onnx").exists()


def test_an_export_replaces_only_an_export():
    stored = (DATA / "run-v1" / "agent.safetensors").read_bytes()
    Path("model.onnx").write_bytes(stored)
    assert export("champion") == 2
    assert Path("model.onnx").read_bytes() == stored
    Path(write_model()).replace("model.onnx")
    assert export("champion") == 2
    Path("model.onnx").unlink()
    assert [export("champion"), export("hoarder")] == [0, 0]


@pytest.mark.slow
def test_telemetry_is_off_before_the_runtime_starts():
    program = f"""
import os, sys
from maumau_agents import make_agent

def stop_at_the_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

sys.addaudithook(stop_at_the_import)
make_agent({write_model()!r})
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, env=environment)
    assert done.stdout.strip() == b"1", done.stderr
