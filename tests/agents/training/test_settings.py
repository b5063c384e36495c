"""Settings as data: defaults, recipes, stages and flags."""

import json
import re
from dataclasses import replace

import pytest

from maumau_agents import TrainSettings, train, train_stages
from maumau_agents.cli import main
from maumau_agents.training import stages
from maumau_agents.training.run_dir import RunFolder
from maumau_agents.training.settings import RECIPES, read_recipe
from maumau_env import Rules
from tiny_runs import ROLLOUT, SHORT, TINY, TINY_FLAGS, contents, saved, tiny

STAGES = """\
rules = "tiny"
games = 32
horizon = 4
reports = 0
steps = 128

[stages.first]
opponent = "self"
width = 8

[stages.attack]
exploit = "stage:first"
start_from = "stage:first"

[stages.second]
start_from = "stage:first"
opponent = ["self", "stage:attack"]
rules = { hand_size = 2, max_round_turns = 5 }
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_defaults_go_by_the_opponent_and_a_given_value_overrules_them():
    plain, league = TrainSettings("run"), TrainSettings("run", "League", sampled=False)
    assert replace(plain, opponent="league", sampled=False) == league
    plain, league = plain.with_defaults(), league.with_defaults()
    assert (plain.learner, plain.optimiser, plain.minutes) == ("batch_ppo", "adam", 5)
    assert (plain.pool, plain.discount) == (None, None)
    assert (league.pool, league.optimiser, league.sampled) == (6, "soap", False)
    assert league.with_defaults() == league
    assert TrainSettings("run", steps=5).with_defaults().minutes is None


def test_only_the_folder_and_the_opponent_go_by_position():
    with pytest.raises(TypeError):
        TrainSettings("run", "self", Rules())


def test_a_recipe_as_windows_saves_it_with_flags_on_top(tmp_path):
    text = 'out = "run"\nOpponent = "Self"\nlearning-rate = 0.01\nminutes = 9\nseed = 4\n\n'
    text += '[rules]\npreset = "prsi"\nfree_stocks = "none"\n'
    (tmp_path / "Mine.TOML").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    rules = Rules.preset("prsi", free_stocks=None)
    expected = TrainSettings("run", "self", rules=rules, learning_rate=0.01, minutes=9, seed=4)
    assert TrainSettings.load("Mine.TOML") == expected
    assert main(["train", "--config=Mine.TOML", "--steps=1", "--players=3", *TINY_FLAGS]) == 0
    run = TrainSettings.load("run/settings.json")
    assert (run.steps, run.minutes, run.seed, run.learning_rate) == (1, None, 4, 0.01)
    assert run.rules == replace(rules, num_players=3)


@pytest.mark.parametrize("how", [{"opponent": ["league", "greedy"]}, {"start_from": "champion"}])
def test_a_runs_settings_repeat_it(how):
    agent = tiny("run", seed=None, rules="prsi", threads=1, **how)
    assert main(["train", "--config=run/settings.json", "--out=again"]) == 0
    assert RunFolder("again").agent.read_bytes() == agent.read_bytes()
    assert saved("again") == saved("run")


@pytest.mark.parametrize(("opponent", "pool"), [("greedy", None), ("Self", 6)])
def test_another_opponent_goes_on_top_of_a_leagues_settings(tmp_path, opponent, pool):
    league = TrainSettings("", "league", **TINY).with_defaults()
    (tmp_path / "settings.json").write_text(json.dumps(league.to_dict()))
    command = ["train", "--config=settings.json", "--out=run", f"--opponent={opponent}"]
    assert main([*command, "--attack-share=0.1"]) == 2
    assert main([*command, "--steps=1"]) == 0
    assert (saved("run").get("pool"), saved("run")["optimiser"]) == (pool, "soap")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("widht = 8", "'widht' is no setting. The nearest is width"),
        ('width = "8"', "width must be of type int"),
        ("width = \n", "line 1"),
        ("[rules]\nplayers = 3", "'players' is no setting and no rule"),
        ('exploit = "greedy"', "exploit belongs in a stage"),
        ("stages = 3", "each stage is a table"),
        ('[stages.a]\n[stages.b]\nstart_from = "stage:c"', "stage:c names no earlier stage"),
        ('[stages.a]\n[stages.b]\nopponent = "gredy"', "Did you mean greedy"),
        ('[stages.a]\n[stages.b]\nnetwork = "nte.py"', "There is no file"),
        ("[stages.a]\n[stages.b]\ndiscount = 0.5", "discount needs"),
        ('[stages."../a"]', "A stage's name"),
        ("width = 8".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_in_a_recipe_is_one_line_and_writes_nothing(tmp_path, capsys, content, cause):
    (tmp_path / "r.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert main(["train", "--config=r.toml", "--out=run"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "run").exists()


def test_an_unknown_recipe_lists_the_shipped_ones():
    with pytest.raises(ValueError, match=r"none of attack, .*demo"):
        TrainSettings.load("dmeo")
    with pytest.raises(ValueError, match="train_stages"):
        TrainSettings.load("champion-v2")


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_every_shipped_recipe_runs(name):
    flags = [f"--{setting}={value}" for setting, value in SHORT.items()]
    assert main(["train", f"--config={name}", "--out=run", "--steps=1", "--threads=1", *flags]) == 0
    for stage in read_recipe(name).get("stages", ()):
        rules = saved(f"run/{stage}")["rules"]
        ruling = rules["free_stocks"], rules["max_redeals"], rules["max_round_turns"]
        assert ruling == ((3, 10, 400) if name.startswith("champion-v3") else (None, 0, 200))


@pytest.mark.slow
def test_one_command_runs_and_resumes_the_stages(tmp_path, monkeypatch, capsys):
    def stopping(settings):
        raise KeyboardInterrupt

    (tmp_path / "r.toml").write_text(STAGES)
    command = ["train", "--config=r.toml", "--out=run", "--resume", "--entropy=0.5"]
    with monkeypatch.context() as patched:
        patched.setattr(stages, "train_exploiter", stopping)
        assert main(command) == 130
    first = RunFolder("run/first").agent
    before = first.read_bytes()
    assert main(["train", "--out=run", "--resume"]) == main(command) == 0
    assert first.read_bytes() == before
    attack, second = saved("run/attack"), saved("run/second")
    assert (attack["opponent"], attack["learning_rate"]) == (str(first), 0.0006)
    assert second["opponent"] == ["self", str(RunFolder("run/attack").agent)]
    assert Rules.from_dict(second["rules"]) == Rules.preset("tiny", max_round_turns=5)
    assert (second["entropy"], second["width"]) == (0.5, 8)

    (tmp_path / "run").rename("moved")
    assert main(["train", "--out=moved", "--resume"]) == 0
    (tmp_path / "moved").rename("run")
    assert main(command) == 0

    before = contents("run")
    for flags, cause in [
        ([*command[1:], "--entropy=0.4"], "has entropy=0.5, not 0.4"),
        (["--config=r.toml", "--out=run"], "not empty"),
        (["--out=run", "--overwrite"], "holds a recipe's stages"),
        (["--config=r.toml", "--out=run", "--overwrite", "--start-from=run/first"], "is an input"),
    ]:
        assert main(["train", *flags]) == 2
        assert cause in capsys.readouterr().err
    assert contents("run") == before


def test_a_recipe_with_stages_may_name_its_folder_and_resume(tmp_path):
    first = STAGES.partition("[stages.attack]")[0]
    (tmp_path / "r.toml").write_text(f'out = "run"\nresume = true\n{first}')
    assert main(["train", "--config=r.toml"]) == main(["train", "--config=r.toml"]) == 0
    assert RunFolder("run/first").load()[0].steps == ROLLOUT


def test_overwriting_stages_leaves_none_of_the_old_ones(tmp_path):
    (tmp_path / "r.toml").write_text(STAGES)
    train_stages("r.toml", "run")
    before = contents("run")
    with pytest.raises(ValueError, match="abacus"):
        train_stages("r.toml", "run", overwrite=True, device="abacus")
    assert contents("run") == before
    (tmp_path / "r.toml").write_text(STAGES.partition("[stages.attack]")[0])
    paths = train_stages("r.toml", "run", overwrite=True, steps=2 * ROLLOUT)
    assert [path.absolute() for path in paths.values()] == [*tmp_path.rglob("agent.safetensors")]
    assert RunFolder("run/first").load()[0].steps == 2 * ROLLOUT


@pytest.mark.parametrize(("command", "recipe"), [("train", "demo"), ("exploit", "attack")])
def test_the_help_has_groups_and_the_defaults_that_hold(capsys, command, recipe):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    printed = capsys.readouterr().out
    assert "\nthe learner:\n" in printed
    used = TrainSettings.load(recipe, minutes=None if command == "train" else 10).with_defaults()
    shown = re.findall(
        r"--([\w-]+) [NX] (?:(?!--).)*?\(default: ([\d.]+)", " ".join(printed.split())
    )
    settings = {name.replace("-", "_"): float(value) for name, value in shown}
    assert len(common := settings.keys() & used.given.keys()) > 12
    assert all(settings[name] == used.given[name] for name in common)


def test_opponents_are_stored_with_their_versions_and_a_bare_name_fits_them():
    command = ["train", "--out=run", *TINY_FLAGS, "--resume", "--opponent"]
    assert main([*command, "greedy", "hoarder", "--steps=1"]) == 0
    assert saved("run")["opponent"] == ["builtin:greedy", "builtin:hoarder-v1"]
    assert main([*command, "greedy", "hoarder", f"--steps={2 * ROLLOUT}"]) == 0
    assert main([*command, "greedy"]) == 2


def test_league_is_never_a_path():
    tiny("league")
    train(TrainSettings("run", "league", steps=1, threads=1, **TINY))
    assert saved("run")["opponent"] == "league"


def test_older_settings_are_not_taken_for_todays():
    with pytest.raises(ValueError, match=r"TrainSettings\.load"):
        TrainSettings("run", **json.loads('{"format_version": 2}'))


def test_a_repeated_opponent_flag_adds_to_the_first():
    flags = "--opponent=greedy", "--opponent=random", "--steps=1"
    assert main(["train", "--out=run", *TINY_FLAGS, *flags]) == 0
    assert saved("run")["opponent"] == ["builtin:greedy", "builtin:random"]
