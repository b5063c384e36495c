"""Models that users saved with `MaskablePPO`."""

import base64
import json
import random
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

from maumau_agents import evaluate, make_agent, make_vec_env
from maumau_env import Batch

torch = pytest.importorskip("torch")
MaskablePPO = pytest.importorskip("sb3_contrib").MaskablePPO
VecNormalize = pytest.importorskip("stable_baselines3.common.vec_env").VecNormalize

BATCH = Batch(num_games=50, seed=1)
ROWS = BATCH.observations, BATCH.action_masks


def model_on(env, policy="MlpPolicy"):
    return MaskablePPO(policy, env, n_steps=32, n_epochs=1, seed=7, device="cpu")


def choices_of(model, seen=ROWS[0]):
    return model.predict(seen, action_masks=ROWS[1], deterministic=True)[0].tolist()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model, path = model_on(make_vec_env(2)), tmp_path_factory.mktemp("zip") / "model.zip"
    model.save(path)
    return model, path


def test_it_plays_as_its_model_and_leaves_the_global_generators_alone(saved):
    def generators():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()

    model, path = saved
    random.random()  # So that reseeding with 7 would show.
    before = generators()
    agent = make_agent(path)
    actions = agent.act(*ROWS).tolist()
    assert generators() == before
    assert actions == choices_of(model)
    assert np.array_equal(agent.probabilities(*ROWS), np.eye(41)[actions])


def test_a_damaged_zip_and_one_for_another_game_are_refused(saved, tmp_path):
    (tmp_path / "cut.zip").write_bytes(saved[1].read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"cut\.zip is no saved MaskablePPO"):
        make_agent(tmp_path / "cut.zip")
    model_on("CartPole-v1").save(tmp_path / "pole.zip")
    with pytest.raises(ValueError, match="another environment"):
        make_agent(tmp_path / "pole.zip")


def test_threads_do_not_get_each_others_moves(saved):
    def moves(rows):
        agent = make_agent(saved[1])
        return {tuple(agent.act(ROWS[0][rows], ROWS[1][rows])) for _ in range(150)}

    parts = [slice(start, start + 10) for start in range(0, 40, 10)]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(moves, parts))
    assert found == [{tuple(choices_of(saved[0])[rows])} for rows in parts]


def test_a_model_of_scaled_observations_is_refused_and_the_bot_of_the_docs_plays_it(tmp_path):
    env = VecNormalize(make_vec_env(2))
    model = model_on(env).learn(64)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"scaled observations.*VecNormalize"):
        make_agent(tmp_path / "model.zip")

    env.save(tmp_path / "scaling.pkl")
    page = (Path(__file__).parents[3] / "docs" / "bots.md").read_text(encoding="utf-8")
    (tmp_path / "bot.py").write_text(page.split('title="scaled_bot.py"')[1].split("```")[0])
    actions = make_agent(tmp_path / "bot.py").act(*ROWS).tolist()
    assert actions == choices_of(model, env.normalize_obs(ROWS[0])) != choices_of(model)


def test_a_model_with_a_history_is_given_it(tmp_path):
    model = model_on(make_vec_env(2, history=8), "MultiInputPolicy")
    model.save(tmp_path / "model.zip")
    agent, histories = make_agent(tmp_path / "model.zip"), Batch(None, 50, 1, history=8).histories
    own = choices_of(model, {"observation": ROWS[0], "history": histories})
    assert agent.act(*ROWS, histories=histories).tolist() == own
    assert evaluate([tmp_path / "model.zip"], rules="prsi", matches=2)[0].matches == 2
    with pytest.raises(ValueError, match=r"needs histories of shape \(50, 8\)"):
        agent.act(*ROWS)


def test_scaled_rewards_do_no_harm(tmp_path):
    model = model_on(VecNormalize(make_vec_env(2), norm_obs=False)).learn(64)
    model.save(tmp_path / "rewards.zip")
    assert make_agent(tmp_path / "rewards.zip").act(*ROWS).tolist() == choices_of(model)


def from_another_python(source, target, keys):
    """A copy whose entries under `keys` hold code that fails, as foreign bytecode does."""
    code = {":serialized:": base64.b64encode(cloudpickle.dumps(lambda _: 1 / 0)).decode()}
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        parts = {name: old.read(name) for name in old.namelist()}
        parts["data"] = json.dumps(json.loads(parts["data"]) | dict.fromkeys(keys, code))
        parts["system_info.txt"] = re.sub(
            rb"Python: \S+", b"Python: 3.8.1", parts["system_info.txt"]
        )
        for name, content in parts.items():
            new.writestr(name, content)
    return target


def test_code_from_another_python_is_never_run(saved, tmp_path):
    model, path = saved
    schedules = "learning_rate", "lr_schedule", "clip_range", "clip_range_vf"
    agent = make_agent(from_another_python(path, tmp_path / "old.zip", schedules))
    assert agent.act(*ROWS).tolist() == choices_of(model)
    with pytest.raises(ValueError, match=r"policy_kwargs that only Python 3\.8 can run"):
        make_agent(from_another_python(path, tmp_path / "own.zip", ["policy_kwargs"]))
