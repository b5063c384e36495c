"""The short names: a file alone, a label, a folder of bots; and older text keeps its meaning."""

from pathlib import Path

import pytest

from maumau_agents import evaluate, make_agent
from maumau_agents.players.loading.factory import factory_for
from maumau_agents.players.loading.folders import submissions_in
from maumau_agents.players.loading.spec import parse_agent
from maumau_env import DRAW, Batch, Rules
from sample_bots import EXAMPLES, SHORT, defers, write_bot, write_network


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def anchored(name):
    return parse_agent(name).anchored(Rules())


def training_folder(name):
    Path(name).mkdir(parents=True)
    return write_network(Path(name, "agent.safetensors"))


@pytest.mark.parametrize(
    "source",
    [
        "from os.path import join\nLIMIT = 3\ndef _help(): return 36\ndef bot(_): return _help()",
        "def other(_): return 0\ndef mine(_): return 36\nagent = mine",
        "import os as agent\ndef bot(_): return 36\nalias = bot",
        "import functools\n@functools.cache\ndef bot(view): return 36",
        "class Bot:\n def __init__(self, rules, seed): pass\n def act(self, *_): return [36]",
    ],
    ids=["function", "agent", "alias", "decorated", "class"],
)
@pytest.mark.parametrize("form", [str, Path])
def test_a_file_alone_means_its_one_bot(source, form):
    Path("Mine.PY").write_text(source)
    batch = Batch(num_games=1, seed=0)
    assert list(make_agent(form("Mine.PY")).act(batch.observations, batch.action_masks)) == [DRAW]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("from os.path import join", "bot.py defines no public function or class"),
        ("def one(_): pass\nclass Two: pass", "defines one, Two. .*bot.py:NAME"),
        ("import asyncio\nraise asyncio.CancelledError", "CancelledError"),
    ],
)
def test_a_file_without_one_clear_bot_is_refused(source, cause):
    Path("bot.py").write_text(source)
    with pytest.raises(ValueError, match=cause):
        make_agent("bot.py")


def test_a_label_is_shown_in_place_of_the_name():
    write_bot(Path("bot.py"), "pass")
    (result,) = evaluate(["Ann Lee = bot.py:bot"], ["base=expert-v1"], SHORT, 2, in_process=True)
    assert (result.agent, result.agent_full_name) == ("Ann Lee", "bot.py:bot")
    assert (result.opponent, result.opponent_full_name) == ("base", "expert-v1")


@pytest.mark.parametrize("text", ["lr=0.001", "runs/vs=greedy", "=greedy", "a=", "a=b=greedy"])
def test_a_mistake_with_an_equals_sign_is_reported_whole(text):
    with pytest.raises(ValueError, match=f"Unknown agent '{text}'"):
        make_agent(text)


@pytest.mark.parametrize("name", ["runs/lr=0.001", "vs=greedy", "league"])
def test_an_existing_path_outranks_a_label(name):
    training_folder(name)
    recipe, labelled = factory_for(name), factory_for(f"mine={name}")
    assert (recipe.name, recipe.builtin, labelled.name) == (name, False, "mine")
    assert recipe.sha256 == labelled.sha256 is not None
    assert anchored(name) == str(Path.cwd() / name)
    assert anchored(f"mine={name}") == f"mine={Path.cwd() / name}"


def test_a_bot_file_may_have_an_equals_sign_in_its_path():
    name = write_bot(Path("lr=1.py"), "pass")
    assert factory_for(name).name == name
    assert anchored(name) == f"{Path.cwd()}/{name}"


@pytest.mark.parametrize("name", ["greedy", "champion", "champion-v2", "hoarder", "search@2"])
def test_a_name_of_both_a_built_in_and_a_run_is_refused_with_the_two_spellings(name):
    training_folder(name)
    for typed in name, f"mine={name}":
        with pytest.raises(ValueError, match=f"builtin:{name} for the first, or ..{name} for"):
            make_agent(typed)
    ours = factory_for(f"builtin:{name}")
    assert (ours.name, ours.builtin) == (name, True)
    assert factory_for(f"./{name}").sha256 == factory_for(Path(name)).sha256 is not None


def test_an_agent_file_or_a_folder_of_bots_with_a_built_in_name_is_refused_too():
    write_network(Path("expert"))
    write_bot(Path("random/ann.py"), "pass")
    for name in "expert", "random":
        with pytest.raises(ValueError, match="both a built-in player and an agent"):
            parse_agent(name)


def test_what_is_no_agent_does_not_hide_a_built_in():
    Path("expert-v2").mkdir()
    Path("expert-v2/_card.json").write_text("{}")
    Path("greedy").write_text("A log.")
    assert factory_for("expert-v2").builtin
    assert factory_for("greedy").builtin


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Search@8", ("builtin", "search@8", "", "")),
        ("base = builtin:Expert", ("builtin", "expert-v2", "", "base")),
        ("runs/a", ("path", "runs/a", "", "")),
        ("Ann=bots/ann.py", ("file", "bots/ann.py", "", "Ann")),
        (r"C:\bots\ann.py:Bot", ("file", r"C:\bots\ann.py", "Bot", "")),
        ("my.bots:Bot.best", ("module", "my.bots", "Bot.best", "")),
        ("cmd:python --depth=2 bot.py", ("cmd", "python --depth=2 bot.py", "", "")),
        ("js=cmd: ./bot --depth=2", ("cmd", "./bot --depth=2", "", "js")),
    ],
)
def test_each_form_of_a_name(text, parts):
    spec = parse_agent(text)
    assert (spec.kind, spec.target, spec.attribute, spec.label) == parts


def test_an_anchored_built_in_has_its_version_and_never_goes_through_the_disk():
    assert parse_agent("a=champion").anchored(Rules()) == "a=builtin:champion-v3"


def test_a_bare_name_is_the_newest_version():
    assert factory_for("expert").full_name == "expert-v2"
    assert factory_for("hoarder").full_name == "hoarder-v1"


def test_only_code_that_is_named_counts_as_such():
    named = [write_bot(Path("bot.py"), "pass"), "bot.py", "A=bot.py", "sample_bots:defers"]
    assert all(factory_for(agent).named_code for agent in named)
    assert not any(
        factory_for(agent).named_code for agent in ("greedy", defers, training_folder("a"))
    )


def test_a_folder_of_bots_gives_each_with_its_label():
    bots = {
        "Cem": "Cem.PY",
        "ann": "ann.py",
        "bob": "bob/Bot.py",
        "eva": "eva.safetensors",
        "fay": "fay/agent.safetensors",
        "gus": "gus/bot.cmd",
        "hal": "hal.onnx",
        "ida": "ida/agent.py",
    }
    others = "bob/helper.py", "ida/settings.json", "_shared.py", ".old/bot.py", "notes/marks.txt"
    for file in *bots.values(), *others, "results.csv", "README.md":
        write_bot(Path("class", file), "pass")
    assert submissions_in("class") == ([(n, Path("class", file)) for n, file in bots.items()], [])
    with pytest.raises(ValueError, match="folder of bots, which only a tournament takes"):
        make_agent("class")


def test_a_training_folder_is_one_agent_and_runs_no_code():
    weights = training_folder("run")
    Path("run/agent.py").write_text("raise SystemExit")
    Path("run/settings.json").touch()
    write_bot(Path("greedy/bot.py"), "pass")
    assert not any(map(submissions_in, ("run", "builtin:greedy", "", "missing", defers)))
    make_agent("run")
    weights.unlink()
    assert submissions_in("run") is None
    with pytest.raises(ValueError, match=r"name run.agent\.py"):
        make_agent("run")


def test_each_example_is_found_by_its_file_alone():
    files = [file for _, file in submissions_in(EXAMPLES).entries if file.suffix == ".py"]
    assert len([make_agent(file) for file in files]) >= 4


@pytest.mark.parametrize(
    "file", ["ann/ann/bot.py", "ann/main.py", "ann/bot.js", "ann.py.txt", "ann.ipynb", "ann.pt"]
)
def test_a_student_whose_bot_is_not_found_is_not_left_out_in_silence(file):
    for name in file, "bob.py":
        write_bot(Path("class", name), "pass")
    [(left_out, _)] = submissions_in("class").left_out
    assert left_out == Path("class", Path(file).parts[0])
