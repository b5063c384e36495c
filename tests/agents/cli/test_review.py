import json

import pytest

from maumau_agents.cli import main
from maumau_env import Rules
from reviewed import EXPERT, match_with_a_missed_call
from sample_bots import never_calls, write_bot, write_network


@pytest.fixture(scope="module")
def record():
    return match_with_a_missed_call([EXPERT, never_calls], ["\x1b[31mAnna", "you"])


@pytest.fixture(autouse=True)
def saved(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record.save("game.txt")


@pytest.mark.slow
def test_a_match_is_reviewed_from_your_seat(tmp_path, capsys):
    outputs = "--json", "r.json", "--report", "r.html", "--csv", "r.csv"
    assert main(["review", "game.txt", "--guide", EXPERT, *outputs]) == 0
    shown, written = capsys.readouterr().out, json.loads((tmp_path / "r.json").read_text())
    assert "blunder: does not call its last card" in shown and "\x1b" not in shown
    assert (written["seat"], written["guide"]) == (1, EXPERT)
    assert EXPERT in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1 + len(written["decisions"])


@pytest.mark.slow
def test_a_users_bot_may_guide(tmp_path, capsys):
    bot = write_bot(tmp_path / "bot.py", "pass")
    assert main(["review", "game.txt", "--guide", f"mine={bot}", "--samples", "16"]) == 0
    assert "with mine as the guide" in capsys.readouterr().out


@pytest.mark.slow
def test_a_bot_is_reviewed_under_the_rules_given(tmp_path, capsys):
    bot = write_bot(tmp_path / "bot.py", "if 36 in view.legal_actions: return 36")
    assert main(["review", bot, "--matches", "20", "--preset", "small", "--json", "r.json"]) == 0
    written = json.loads((tmp_path / "r.json").read_text())
    assert (written["matches"], written["rules"]["num_suits"]) == (20, 2)
    assert "draws although a card fits" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    ["review {} --matches 2", "review greedy --guide {} --matches 2", "exploit {} --exact"],
)
def test_a_runs_own_rules_hold_and_the_run_is_no_output(tmp_path, capsys, command):
    rules = Rules.preset("tiny", max_round_turns=2)
    stored = write_network(tmp_path / "run.safetensors", rules).read_bytes()
    words = command.format("run.safetensors").split()
    assert main([*words, "--json", "r.json"]) == 0
    assert Rules.from_dict(json.loads((tmp_path / "r.json").read_text())["rules"]) == rules
    assert main([*words, "--json", "run.safetensors"]) == 2
    assert (tmp_path / "run.safetensors").read_bytes() == stored


def test_the_record_is_no_output(record, tmp_path, capsys):
    assert main(["review", "game.txt", "--report", "game.txt"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert (tmp_path / "game.txt").read_text(encoding="utf-8") == str(record)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "body"),
    [
        ("review game.txt --guide {}", "time.sleep(3600)"),
        ("review {} --preset tiny", "os._exit(0)"),
        ("exploit {} --exact --preset tiny", "time.sleep(3600)"),
    ],
)
def test_a_bot_cannot_hold_or_end_the_command(tmp_path, capsys, command, body):
    write_bot(tmp_path / "bot.py", body)
    assert main([*command.format("ann=bot.py").split(), "--move-seconds", "0.5"]) == 2
    assert "ann " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("game.txt --seat 2", "seat"),
        ("game.txt --match 1", "from 0 to 0"),
        ("game.txt --players 3", "its own rules"),
        ("game.maumau --matches 3", "for a bot"),
        ("game.txt --on-error forfeit", "for a bot"),
        ("cmd:game.maumau --seat 1", "for a record"),
        ("game.txt --guide nobody", "Unknown agent"),
        ("game.txt --samples 0", "samples"),
        ("game.txt --report .", "folder"),
        ("missing.maumau", "missing.maumau"),
        ("greedy --seat 1", "for a record"),
        ("greedy --matches 0", "matches"),
        ("gredy", "Did you mean greedy"),
    ],
)
def test_a_mistake_gets_one_line(words, cause, capsys):
    assert main(["review", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
