"""A user's network as the policy, and the agent that comes of it."""

import hashlib
import pickle
import random
import shutil

import numpy as np
import pytest
import torch

from maumau_agents import TrainSettings, evaluate, exploit, load_network, make_agent, train
from maumau_agents.cli import main
from maumau_agents.players.loading.factory import factory_for
from maumau_agents.players.networks.encoding import REAL_ACTIONS, WholeEncoding, fields_for
from maumau_agents.training.ppo import model as networks
from maumau_agents.training.ppo.env import SelfPlayEnv
from maumau_agents.training.run_dir import RunFolder
from maumau_env import (
    DRAW,
    NUM_EVENTS,
    OBSERVATION_FIELDS,
    RANK_NAMES,
    Batch,
    Game,
    Rules,
    event_name,
)
from tiny_runs import ROLLOUT, ROOT, SHORT, TINY_FLAGS, tiny, write_network

EXAMPLES = ROOT / "examples" / "networks"
ONE_ROUND = Rules(target_score=1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("custom")
    network = write_network(folder / "net.py")
    return tiny(folder / "run", network=network, opponent="self", sampled=True, rules=ONE_ROUND)


def positions(history, games=200, steps=9):
    batch = Batch(None, games, 5, history=history)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch.observations, batch.action_masks, batch.histories


def weights(folder):
    arrays = RunFolder(folder).load()[1]
    return {name: array for name, array in arrays.items() if not name.startswith("optimiser")}


# Learning


def cues(observations, masks, histories):
    """Whether the last event but two showed an odd rank, and where that asks for a choice."""
    ranks = [event_name(event).split()[-1][:-1] for event in range(NUM_EVENTS)]
    rank = np.array([RANK_NAMES.index(name) if name in RANK_NAMES else -1 for name in ranks])
    shown = rank[histories[:, -3]]
    return shown % 2 == 1, (shown >= 0) & (masks[:, DRAW] == 1) & masks[:, :32].any(axis=1)


@pytest.mark.slow
def test_only_the_network_with_a_history_learns_a_task_that_needs_memory(tmp_path, monkeypatch):
    class Quiz(SelfPlayEnv):
        """Pays the mover for drawing after an odd rank, and for playing after an even one."""

        def __init__(self, settings, pool, seed, history):
            super().__init__(settings, pool, seed, 8)

        def step(self, actions):
            batch = self.batch
            odd, asked = cues(batch.observations, batch.action_masks, batch.histories)
            pay = asked * np.where((actions == DRAW) == odd, 1, -1)
            rewards = np.eye(2, dtype=np.float32)[batch.current_players] * pay[:, None]
            return rewards.astype(np.float32), super().step(actions)[1] | True

    monkeypatch.setattr("maumau_agents.training.ppo.learner.SelfPlayEnv", Quiz)
    obs, masks, histories = positions(8, 4000, 25)
    odd, asked = cues(obs, masks, histories)

    def right(name):
        sizes = {"games": 256, "minibatch": 256, "learning_rate": 0.01, "steps": 50_000}
        network = str(EXAMPLES / f"{name}.py")
        agent = make_agent(tiny(tmp_path / name, network=network, opponent="self", **sizes))
        return ((agent.act(obs, masks, histories) == DRAW) == odd)[asked].mean()

    assert asked.sum() > 500
    remembering, forgetful = right("gru"), right("perceptron")
    assert remembering > 0.8 > 0.7 > forgetful


@pytest.mark.slow
def test_the_examples_are_short_and_attention_trains_against_a_named_opponent(tmp_path):
    assert all(len(file.read_text().splitlines()) < 40 for file in EXAMPLES.glob("*.py"))
    path = tiny(tmp_path, network=str(EXAMPLES / "attention.py"), rules=Rules(3, target_score=1))
    assert evaluate([path], rules=ONE_ROUND, matches=12)[0].missed_calls == 0


def test_a_network_sees_the_game_that_was_dealt_with_the_suits_in_order():
    """Observation, history and mask are those of a real game, whatever the suits were called."""
    rng, encoding, compared = np.random.default_rng(0), WholeEncoding(fields_for(Rules())), set()
    rules = Rules(3)
    for _ in range(30):
        deck = rng.permutation(32)
        game = Game(rules, 0, dealer=0, deck=deck.tolist())
        for _ in range(14):
            game.step(int(rng.choice(game.legal_actions())))
        seat = game.current_player
        obs, mask, events = game.observe(seat), game.action_mask(seat), game.recall(seat, 64)
        (row,), (order,) = encoding.rows(obs[None], mask[None], events[None])
        renamed = [*np.argsort(REAL_ACTIONS[order]), 38, 39, 40]
        twin = Game(rules, 0, dealer=0, deck=[int(renamed[card]) for card in deck])
        for action in game.history:
            twin.step(int(renamed[action]))
        parts = twin.action_mask(seat)[:38], twin.observe(seat), twin.recall(seat, 64)
        assert np.array_equal(row, np.concatenate(parts))
        compared.add(order)
    assert len(compared) > 10


def test_ignored_fields_read_as_zeros(tmp_path):
    span = OBSERVATION_FIELDS["hand"]
    check = f"assert not observations[:, {span.start}:{span.stop}].any(); return logits"
    network = write_network(tmp_path / "net.py", check)
    make_agent(tiny(tmp_path / "run", network=network, ignore_fields="hand")).act(*positions(4))
    with pytest.raises(ValueError, match="AssertionError"):
        tiny(tmp_path / "other", network=network)


@pytest.mark.parametrize("halved", [False, True])
def test_a_seed_fixes_the_run_whatever_the_network_draws(tmp_path, monkeypatch, halved):
    def global_state():
        return random.getstate(), torch.get_rng_state().tolist()

    monkeypatch.setattr(networks, "has_bfloat16", lambda _: halved)
    init = (
        "self.more = nn.Sequential(nn.LazyLinear(41), nn.BatchNorm1d(41), nn.Dropout()); "
        "self.tied, self.unused, self.noise = self.see, nn.Linear(1, 1), torch.randn(41); "
        "self.register_buffer('mask', torch.tensor(-torch.inf))"
    )
    network = write_network(tmp_path / "net.py", "return self.more(logits) + self.noise", init)
    before, seeds = global_state(), {"a": 1, "b": 1, "c": 2}
    a, b, c = (make_agent(tiny(tmp_path / n, network=network, seed=s)) for n, s in seeds.items())
    assert a.weights_sha256 == b.weights_sha256 != c.weights_sha256
    assert np.array_equal(a.act(*positions(4)), b.act(*positions(4)))
    assert global_state() == before


def test_a_layer_that_cannot_do_with_bfloat16_runs_at_full_width(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda _: True)
    check = "assert self.see(observations).dtype == torch.float32; return logits"
    assert tiny(tmp_path / "run", network=write_network(tmp_path / "net.py", check)).exists()


# Going on


@pytest.mark.parametrize("mode", ["self", "league"])
@pytest.mark.slow
def test_a_run_resumes_with_its_pool_from_its_own_copy_of_the_code(tmp_path, mode):
    home, out = tmp_path / "code", tmp_path / "run"
    network = write_network(home / "net.py", "return same(logits)")
    (home / "net.py").write_text("from parts import same\n" + (home / "net.py").read_text())
    (home / "parts.py").write_text("def same(x): return x")
    settings = {"pool": 3, "learning_rate": 1e-7, "threads": 1, "belief_width": 4}
    tiny(out, network=network, opponent=mode, steps=6 * ROLLOUT, **settings)
    before = weights(out)
    write_network(home / "net.py", "1 // 0")
    with pytest.warns(UserWarning, match="has changed"):
        train(TrainSettings(out, network=network, resume=True))
    assert "pool/2" in before
    assert all(np.array_equal(array, weights(out)[name]) for name, array in before.items())
    shutil.rmtree(home)
    path = train(TrainSettings(out.rename(tmp_path / "moved"), resume=True, steps=8 * ROLLOUT))
    assert RunFolder(path.parent).load()[0].steps >= 8 * ROLLOUT
    assert make_agent(path).history == 4


def test_a_run_starts_from_another(run, tmp_path):
    network, still = str(run.parent / "network.py"), {"learning_rate": 1e-9, "opponent": "self"}
    tiny(tmp_path / "a", start_from=run, **still)
    tiny(tmp_path / "b", start_from=run.parent, network=network, rules=Rules(3), **still)
    for name, array in weights(run.parent).items():
        assert np.allclose(weights(tmp_path / "a")[name], array, atol=1e-3), name
        assert "critic" in name or np.allclose(weights(tmp_path / "b")[name], array), name
    other = write_network(tmp_path / "other.py", init="self.more = nn.Linear(1, 1)")
    for start, network, cause in [
        (run.parent, "", r"name .*agent\.py"),
        (run, other, "does not fit the stored weights: Missing key"),
        ("champion-v1", other, "perceptron of ours"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tiny(tmp_path / "c", start_from=start, network=network)


def test_overwriting_leaves_one_agent(run, tmp_path):
    out = shutil.copytree(run.parent, tmp_path / "run")
    assert tiny(out, opponent="self", overwrite=True).name == "agent.safetensors"
    assert not [*out.glob("*.py"), *out.glob("weights*")]
    assert tiny(out, network=str(run.parent / "network.py"), overwrite=True).name == "agent.py"
    assert not (out / "agent.safetensors").exists()


# The agent


@pytest.mark.slow
def test_the_agent_states_its_chances_its_weights_and_its_rules(run):
    agent, rows = make_agent(run, Rules(), 0), positions(4, 30)
    chances = agent.probabilities(*rows)
    assert np.allclose((chances * rows[1]).sum(axis=1), 1)
    many = agent.act(*(np.repeat(part, 400, axis=0) for part in rows)).reshape(30, 400)
    assert np.abs(np.eye(41)[many].mean(axis=1) - chances).max() < 0.1
    assert agent.act(*(part[:0] for part in rows)).shape == (0,)
    with pytest.raises(ValueError, match=r"histories must have shape \(30, 4\)"):
        agent.act(*rows[:2])
    entrant = evaluate([run], rules=Rules(target_score=2), matches=2).setup.agents[0]
    stored = (run.parent / "weights.safetensors").read_bytes()
    assert entrant.weights_sha256 == hashlib.sha256(stored).hexdigest()
    assert entrant.unfamiliar_rules == ("target_score",)


@pytest.mark.slow
def test_it_plays_alike_as_a_file_an_edited_file_an_object_and_in_its_own_process(run, tmp_path):
    edited = shutil.copytree(run.parent, tmp_path / "run") / "agent.py"
    edited.write_text(edited.read_text() + "print('Hello')\n")
    agents = [(run, {}), (run, {"in_process": True}), (load_network(run.parent), {})]
    wins = [evaluate([one], rules=ONE_ROUND, matches=60, **how)[0].decisions for one, how in agents]
    assert len(set(wins)) == 1
    assert evaluate([edited], rules=ONE_ROUND, matches=60)[0].decisions == wins[0]


def test_its_code_and_weights_travel_to_a_worker_without_the_folder(run, tmp_path):
    copy = shutil.copytree(run.parent, tmp_path / "run")
    sent = pickle.dumps(factory_for(copy / "agent.py"))
    shutil.rmtree(copy)
    arrived, rows = pickle.loads(sent).make(ONE_ROUND, 1), positions(4)
    assert np.array_equal(arrived.act(*rows), make_agent(run, ONE_ROUND, 1).act(*rows))


@pytest.mark.slow
def test_it_is_attacked_from_its_own_weights_too(run, tmp_path):
    results = exploit(run, tmp_path, 4, steps=4 * ROLLOUT, in_process=True, **SHORT)
    assert list(results.trials) == ["champion-v1", "champion-v3", str(run)]
    assert RunFolder(tmp_path / "trials" / "2").agent.name == "agent.py"


# Mistakes


@pytest.mark.parametrize("name", ["", "weights.safetensors"])
def test_naming_the_folder_runs_no_code(run, name):
    with pytest.raises(ValueError, match=r"To run that code, name .*agent\.py"):
        make_agent(run.parent / name)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ({"forward": "return logits[:, :40]"}, "logits of shape (156, 41), not (156, 40)"),
        ({"forward": "return logits, None"}, "not tuple"),
        ({"forward": "return logits * torch.nan"}, "returned NaN"),
        ({"forward": "return (logits * 0).sqrt()"}, "gradient of see.weight"),
        ({"forward": "return logits.detach()"}, "nothing to learn"),
        ({"forward": "return self.see(logits)"}, "(net.py, line 15)"),
        ({"forward": "return logits.sigmoid().add_(1)"}, "backward pass"),
        ({"init": "import nothing_here"}, "No module named"),
        ({"init": "raise SystemExit"}, "could not be made"),
        ({"history": -1}, "history must be"),
        ({"history": 2**18}, "times history"),
    ],
)
def test_a_mistake_in_the_network_is_one_line_and_writes_nothing(tmp_path, capsys, lines, cause):
    network, out = write_network(tmp_path / "net.py", **lines), tmp_path / "run"
    assert main(["train", f"--out={out}", f"--network={network}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not out.exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--network=nowhere.py:Net", "There is no file"),
        ("--network=net:Net", "file.py:Class"),
        ("--network=net.py:Nett", "no attribute 'Nett'"),
        ("--network=net.py --learner=maskable_ppo", "network needs the learner batch_ppo"),
    ],
)
def test_a_wrong_name_is_one_line(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    write_network(tmp_path / "net.py")
    assert main(["train", "--out=run", *TINY_FLAGS, *flags.split()]) == 2
    assert cause in capsys.readouterr().err


def test_a_later_nan_keeps_the_last_checkpoint(tmp_path):
    forward = "self.calls += 1; return logits * (torch.nan if self.calls > 15 else 1)"
    network = write_network(tmp_path / "net.py", forward, "self.calls = 0")
    with pytest.raises(ValueError, match=r"net\.py:Net returned NaN"):
        tiny(
            tmp_path / "run",
            network=network,
            steps=9 * ROLLOUT,
            checkpoint_seconds=0,
            learn_share=1,
        )
    assert RunFolder(tmp_path / "run").load()[0].steps == 2 * ROLLOUT
