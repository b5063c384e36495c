import pickle
import sys

import numpy as np
import pytest

from maumau_agents import DEFER, evaluate, make_agent
from maumau_agents.players.loading.factory import factory_for
from maumau_agents.players.user_code import MAX_BOT_BYTES
from maumau_env import DRAW, Batch, Rules
from sample_bots import EXAMPLES, SHORT, Fixed, defers, write_bot, write_network


def first_actions(agent, games=50):
    batch = Batch(num_games=games, seed=1)
    return agent.act(batch.observations.copy(), batch.action_masks.copy()).tolist()


def test_a_seed_fixes_a_built_in_player_whatever_the_letter_case():
    one, same, other = (
        make_agent(*each)
        for each in [("random", None, 1), ("Random", None, 1), ("random", None, 2)]
    )
    assert first_actions(one) == first_actions(same) != first_actions(other)


def test_an_object_is_itself_and_a_class_gets_the_rules_and_the_seed():
    class Bot(Fixed):
        def __init__(self, rules, seed):
            self.rules, self.seed = rules, seed

    bot = make_agent(Bot, Rules(3), np.uint64(5))
    assert (bot.rules, bot.seed) == (Rules(3), 5)
    assert make_agent(bot, seed=1) is bot


def test_deferring_is_greedys_choice():
    assert first_actions(make_agent(defers, seed=3)) == first_actions(make_agent("greedy", seed=3))
    assert pickle.loads(pickle.dumps(DEFER)) is DEFER


@pytest.mark.parametrize("answer", [None, 1.0, True, "DRAW", 41, -1, 2**70])
def test_a_function_must_return_an_action(answer):
    with pytest.raises((TypeError, ValueError), match="action"):
        first_actions(make_agent(lambda view: answer))


@pytest.mark.parametrize(
    "name",
    [
        "function_bot.py:eights_first",
        "class_bot.py:Dice",
        "object_bot.py:dearest_first",
        "memory_bot.py:SuitCounter",
    ],
)
def test_each_example_plays_soundly(name):
    (result,) = evaluate(f"{EXAMPLES / name}", "random", SHORT, matches=60, in_process=True)
    assert result.ci95[0] > 0.5
    assert result.missed_calls == result.missed_catches == 0


def test_two_files_called_bot_keep_apart_and_so_do_their_helpers(tmp_path):
    agents = []
    for folder, action in ("ann", DRAW), ("bob", 3):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "helper.py").write_text(f"ACTION = {action}")
        (tmp_path / folder / "bot.py").write_text("import helper\nbot = lambda _: helper.ACTION")
        agents.append(make_agent(f"{tmp_path / folder / 'bot.py'}:bot"))
    assert [first_actions(agent, 1) for agent in agents] == [[DRAW], [3]]
    assert str(tmp_path / "ann") not in sys.path


def test_a_windows_path_and_a_file_as_notepad_saves_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / ("my bots" if sys.platform == "win32" else "C:/my bots")
    folder.mkdir(parents=True)
    source = "from dataclasses import dataclass\n@dataclass\nclass A:\n  x: 'int' = 36\n"
    (folder / "Bot.PY").write_text(f"{source}bot = lambda _: A().x", "utf-8-sig", newline="\r\n")
    typed = f"{folder}\\Bot.PY" if sys.platform == "win32" else r"C:\my bots\Bot.PY"
    assert first_actions(make_agent(f"{typed}:bot"), 1) == [DRAW]


def test_a_module_is_found_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bot(tmp_path / "module_bot.py", "return 36")
    assert first_actions(make_agent("module_bot:bot"), 1) == [DRAW]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gredy", "Did you mean greedy"),
        ("", "Unknown agent"),
        ("builtin:good.py", "none of the built-in players"),
        ("x" * 5000, "Unknown agent"),
        (r"C:\runs\agent.safetensors", "no file or folder"),
        ("missing.py:bot", "no file .*missing.py"),
        ("no_such_module:bot", "no module named no_such_module"),
        ("good.py:other", "no attribute 'other'"),
        ("good.py:os", "An agent is a name"),
        ("broken.py:bot", r"SyntaxError.*broken.py, line 4"),
        ("quits.py:bot", "SystemExit"),
        ("huge.py:bot", "larger than the limit"),
        ("junk.safetensors", "junk.safetensors"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_agent_is_refused_with_the_cause(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bot(tmp_path / "good.py", "")
    write_bot(tmp_path / "broken.py", "if")
    (tmp_path / "quits.py").write_text("raise SystemExit(1)")
    (tmp_path / "junk.safetensors").write_text("junk")
    with (tmp_path / "huge.py").open("wb") as file:
        file.truncate(MAX_BOT_BYTES + 1)
    with pytest.raises(ValueError, match=cause):
        make_agent(name)


@pytest.mark.parametrize("agent", [None, 3, ["greedy"]])
def test_a_thing_that_is_no_agent_is_refused(agent):
    with pytest.raises(TypeError, match="An agent is"):
        make_agent(agent)


@pytest.mark.parametrize("bot", [type("NoInit", (), {"act": len}), lambda observations, masks: 0])
def test_a_bot_with_other_parameters_is_told_the_right_ones(bot):
    with pytest.raises(TypeError, match=r"class must take \(rules, seed\), and a function one"):
        make_agent(bot)


def test_an_agent_file_and_its_training_folder_are_the_same_agent(tmp_path):
    file = write_network(tmp_path / "agent.safetensors")
    assert factory_for(file).sha256 == factory_for(f"{tmp_path}/").sha256 is not None
    assert first_actions(make_agent(file, seed=1)) == first_actions(make_agent(tmp_path, seed=1))


def test_a_factory_outlives_its_file_and_carries_a_lambda(tmp_path):
    factories = [
        factory_for(write_bot(tmp_path / "bot.py", "return 36")),
        factory_for(lambda _: DRAW),
    ]
    (tmp_path / "bot.py").unlink()
    for factory in pickle.loads(pickle.dumps(factories)):
        assert first_actions(factory.make(Rules(), 0), 1) == [DRAW]


@pytest.mark.slow
def test_an_object_that_holds_a_trained_policy_can_be_evaluated():
    pytest.importorskip("torch")
    from sb3_contrib import MaskablePPO

    from maumau_agents import make_vec_env

    class Holder:
        def __init__(self, model):
            self.model = model

        def act(self, observations, masks):
            return self.model.predict(observations, action_masks=masks, deterministic=True)[0]

    model = MaskablePPO("MlpPolicy", make_vec_env(2), n_steps=32, device="cpu").learn(64)
    whole, policy = evaluate([Holder(model), Holder(model.policy)], rules=SHORT, matches=4)
    assert whole.decisions == policy.decisions > 0


def test_a_name_that_a_bot_file_lacks_is_reported_with_the_file(tmp_path):
    with pytest.raises(ValueError, match=r"bot\.py has no attribute 'bots'"):
        make_agent(write_bot(tmp_path / "bot.py", "pass") + "s")


def test_only_our_own_quick_players_count_as_quick():
    class Slow(type(make_agent("greedy"))):
        pass

    quick = [*("random", "expert", "champion"), *map(make_agent, ("greedy", "expert", "champion"))]
    slow = ["search", "search@2", make_agent("search"), make_agent(defers), Slow(Rules(), 0)]
    assert all(factory_for(agent).quick for agent in quick)
    assert not any(factory_for(agent).quick for agent in slow)


def test_an_object_that_asks_for_the_rules_is_told_them():
    class Asking(Fixed):
        def use_rules(self, rules):
            self.rules = rules

    assert make_agent(Asking(), "prsi").rules == Rules.preset("prsi")
    assert make_agent(Asking(), Rules(3), seed=1).rules == Rules(3)
