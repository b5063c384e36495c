"""The agent file, and the features that its networks read."""

import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from maumau_agents import evaluate, make_agent
from maumau_agents.players.networks.agent_file import MAX_BYTES, AgentFile, unpack
from maumau_agents.players.networks.custom import NetworkCode
from maumau_agents.players.networks.encoding import NUM_CHOICES, REAL_ACTIONS, SHAPES, Encoding
from maumau_env import Batch, Game, Rules

STORED = Path(__file__).parents[2] / "data" / "run-v1" / "agent.safetensors"


def rewritten(folder, header=(), tensors=(), without=None):
    old_tensors, old_header = unpack(STORED.read_bytes(), "maumau_agent")
    kept = {name: array for name, array in old_tensors.items() if name != without}
    metadata = {"maumau_agent": json.dumps(old_header | dict(header))}
    path = folder / "changed.safetensors"
    safetensors.numpy.save_file(kept | dict(tensors), path, metadata)
    return path


def test_a_file_of_version_1_still_plays_as_it_did():
    (result,) = evaluate([STORED], ["greedy"], "timed", matches=1000, seed=0)
    assert result.win_rate == pytest.approx(0.627, abs=0.01)


def test_a_file_survives_a_round_trip():
    agent = AgentFile.from_bytes(STORED.read_bytes(), "stored")
    assert agent.to_bytes() == STORED.read_bytes()


def test_a_file_plays_legally_at_a_larger_table():
    (result,) = evaluate([STORED], rules=Rules(num_players=4), matches=40)
    assert result.matches == 40


def test_a_sampling_agent_varies_its_moves_by_its_seed(tmp_path):
    agent = AgentFile.from_bytes(STORED.read_bytes(), "stored")
    (tmp_path / "agent.safetensors").write_bytes(replace(agent, sampled=True).to_bytes())
    batch = Batch(num_games=200, seed=0)

    def moves(path, seed):
        return make_agent(path, seed=seed).act(batch.observations, batch.action_masks).tolist()

    assert moves(tmp_path, 1) == moves(tmp_path, 1) != moves(tmp_path, 2)
    assert moves(STORED, 1) == moves(STORED, 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": {"observation_version": 1}}, "observation_version is 1"),
        ({"header": {"format_version": 2}}, "format_version is 2"),
        ({"header": {"moves": "worst"}}, "moves"),
        ({"header": {"fields": ["other_hands"]}}, "'other_hands' is none of the fields"),
        ({"header": {"fields": ["hand"]}}, "do not fit together"),
        ({"header": {"rules": {"num_players": 9}}}, "num_players"),
        ({"header": {"rules": None}}, "no usable agent file"),
        ({"without": "policy.0.bias"}, "lacks 'policy.0.bias'"),
        ({"tensors": {"policy.1.bias": np.full(NUM_CHOICES, np.nan)}}, "not finite"),
    ],
)
def test_a_changed_file_is_refused_by_its_cause(tmp_path, change, cause):
    with pytest.raises(ValueError, match=f"changed.safetensors.*{cause}"):
        make_agent(rewritten(tmp_path, **change))


@pytest.mark.parametrize(
    "content",
    [b"", b"hello", STORED.read_bytes()[:-9], safetensors.numpy.save({"x": np.zeros(1)})],
    ids=["empty", "text", "cut short", "foreign"],
)
def test_a_damaged_file_is_refused(tmp_path, content):
    (tmp_path / "agent.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match="no usable agent file"):
        make_agent(tmp_path)


def test_a_huge_file_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"holds no agent\.safetensors"):
        make_agent(tmp_path)
    with (tmp_path / "agent.safetensors").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="larger than"):
        make_agent(tmp_path)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_policy_gets_the_same_features_from_a_state_as_from_an_observation(players):
    batch, encoding = Batch(Rules(num_players=players), 300, 0), Encoding(players, list(SHAPES))
    for _ in range(40):
        batch.step(batch.random_actions())
    seen, orders = encoding(batch.observations, batch.action_masks)
    full, same_orders = encoding(batch.states(), batch.action_masks)
    assert np.array_equal(full[:, : encoding.size], seen)
    assert np.array_equal(orders, same_orders)
    real_masks = np.take_along_axis(batch.action_masks, REAL_ACTIONS[orders], axis=1)
    assert np.array_equal(seen[:, :NUM_CHOICES], real_masks)


@pytest.mark.parametrize("seed", range(5))
def test_a_deal_has_the_same_features_under_every_naming_of_the_suits(seed):
    deck = np.random.default_rng(seed).permutation(32)
    decks = [8 * np.array(suits)[deck // 8] + deck % 8 for suits in permutations(range(4))]
    batch = Batch.from_games(Game(seed=0, deck=renamed) for renamed in decks)
    features, _ = Encoding(2, list(SHAPES))(batch.observations, batch.action_masks)
    assert len(np.unique(batch.observations, axis=0)) > 1
    assert len(np.unique(features, axis=0)) == 1


@pytest.mark.parametrize("name", ["model.pt", "bot.ipynb", "bot.js", "bot.py.txt", "notes"])
def test_a_file_of_another_kind_is_told_so_and_not_called_damaged(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match="a kind of file that maumau does not take") as refusal:
        make_agent(tmp_path / name)
    assert "damaged" not in str(refusal.value)


def test_a_custom_network_takes_a_folder_without_an_init_file_along(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "layers.py").write_text("import sizes")
    (tmp_path / "sizes.py").touch()
    (tmp_path / "unused.py").touch()
    (tmp_path / "net.py").write_text("from parts.layers import Block")
    files = NetworkCode.read(tmp_path / "net.py").files()
    assert files.keys() == {"parts/layers.py", "sizes.py", "network.py", "agent.py"}


def test_a_stored_custom_network_survives_a_round_trip():
    folder = STORED.parents[1] / "network-v1"
    stored = (folder / "weights.safetensors").read_bytes()
    assert AgentFile.load(folder).to_bytes() == stored
