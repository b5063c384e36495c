"""Models that users saved with `MaskablePPO`."""

import base64
import io
import json
import pickle
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import evaluate, make_agent, make_vec_env
from maumau_env import Batch

torch = pytest.importorskip("torch")
MaskablePPO = pytest.importorskip("sb3_contrib").MaskablePPO
FlattenExtractor = pytest.importorskip("stable_baselines3.common.torch_layers").FlattenExtractor
VecNormalize = pytest.importorskip("stable_baselines3.common.vec_env").VecNormalize

pytestmark = pytest.mark.slow

BATCH = Batch(num_games=50, seed=1)
ROWS = BATCH.observations, BATCH.action_masks


def model_on(env, policy="MlpPolicy", **options):
    return MaskablePPO(
        policy, env, n_steps=32, n_epochs=1, seed=7, device="cpu", policy_kwargs=options
    )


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
    with zipfile.ZipFile(tmp_path / "ann.zip", "w") as handed_in:
        handed_in.writestr("ann/bot.py", "")
    with pytest.raises(ValueError, match="unpack it first"):
        make_agent(tmp_path / "ann.zip")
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
    page = (Path(__file__).parents[3] / "docs" / "agents.md").read_text(encoding="utf-8")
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
    with pytest.raises(ValueError, match=r"histories must have shape \(50, 8\)"):
        agent.act(*ROWS)


def test_scaled_rewards_do_no_harm(tmp_path):
    model = model_on(VecNormalize(make_vec_env(2), norm_obs=False)).learn(64)
    model.save(tmp_path / "rewards.zip")
    assert make_agent(tmp_path / "rewards.zip").act(*ROWS).tolist() == choices_of(model)


def test_a_model_of_other_layers_plays_as_itself(tmp_path):
    shape = {"pi": [16] * 6, "vf": [8]}
    model = model_on(make_vec_env(2), net_arch=shape, activation_fn=torch.nn.LeakyReLU).learn(64)
    model.save(tmp_path / "model.zip")
    assert make_agent(tmp_path / "model.zip").act(*ROWS).tolist() == choices_of(model)


def test_a_scaled_model_with_a_history_is_refused(tmp_path):
    env = VecNormalize(make_vec_env(2, history=600), norm_obs_keys=["observation"])
    model_on(env, "MultiInputPolicy").learn(64).save(tmp_path / "scaled.zip")
    model_on(env.venv, "MultiInputPolicy").learn(64).save(tmp_path / "plain.zip")
    assert make_agent(tmp_path / "plain.zip").history == 600
    with pytest.raises(ValueError, match="scaled observations"):
        make_agent(tmp_path / "scaled.zip")


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


class Squaring(torch.nn.Module):
    def forward(self, values):
        return values**2


@pytest.mark.parametrize(
    "options", [{"features_extractor_class": Doubling}, {"activation_fn": Squaring}]
)
def test_a_policy_with_code_of_its_own_is_refused_with_the_way_to_load_it(options, tmp_path):
    model_on(make_vec_env(2), **options).save(tmp_path / "own.zip")
    with pytest.raises(ValueError, match=r"own\.zip has an? .* load it in a bot file"):
        make_agent(tmp_path / "own.zip")


class Touching:
    """Leaves a file behind if it is unpickled."""

    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def changed(source, target, name, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return target


def test_no_pickle_in_a_zip_is_run(saved, tmp_path):
    model, path = saved
    touching = Touching(tmp_path / "ran")

    def with_pickles(data):
        pickled = {":serialized:": base64.b64encode(pickle.dumps(touching)).decode()}
        summary = json.loads(data)
        for key in "policy_class", "observation_space", "action_space":
            summary[key] |= pickled
        return json.dumps(summary | {"extra": pickled})

    agent = make_agent(changed(path, tmp_path / "data.zip", "data", with_pickles))
    assert agent.act(*ROWS).tolist() == choices_of(model)
    torch.save(touching, weights := io.BytesIO())
    with pytest.raises(ValueError, match="more than plain weights"):
        make_agent(changed(path, tmp_path / "w.zip", "policy.pth", lambda _: weights.getvalue()))
    assert not (tmp_path / "ran").exists()
