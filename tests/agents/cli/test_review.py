import json

import pytest

from maumau_agents.cli import main
from reviewed import EXPERT, match_with_a_missed_call
from sample_bots import never_calls, write_bot


@pytest.fixture(scope="module")
def record():
    return match_with_a_missed_call([EXPERT, never_calls], ["\x1b[31mAnna", "you"])


@pytest.fixture(autouse=True)
def saved(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record.save("game.txt")


def test_a_match_is_reviewed_from_your_seat(tmp_path, capsys):
    outputs = "--json", "r.json", "--report", "r.html", "--csv", "r.csv"
    assert main(["review", "game.txt", "--guide", EXPERT, *outputs]) == 0
    shown, written = capsys.readouterr().out, json.loads((tmp_path / "r.json").read_text())
    assert "blunder: does not call its last card" in shown and "\x1b" not in shown
    assert (written["seat"], written["guide"]) == (1, EXPERT)
    assert EXPERT in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1 + len(written["decisions"])


def test_a_users_bot_may_guide(tmp_path, capsys):
    bot = write_bot(tmp_path / "bot.py", "pass")
    assert main(["review", "game.txt", "--guide", f"mine={bot}", "--samples", "16"]) == 0
    assert "with mine as the guide" in capsys.readouterr().out


def test_a_bot_is_reviewed_under_the_rules_given(tmp_path, capsys):
    bot = write_bot(tmp_path / "bot.py", "if 36 in view.legal_actions: return 36")
    assert main(["review", bot, "--matches", "20", "--preset", "small", "--json", "r.json"]) == 0
    written = json.loads((tmp_path / "r.json").read_text())
    assert (written["matches"], written["rules"]["num_suits"]) == (20, 2)
    assert "draws although a card fits" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("game.txt --seat 2", "seat"),
        ("game.txt --match 1", "from 0 to 0"),
        ("game.txt --players 3", "its own rules"),
        ("game.maumau --matches 3", "for a bot"),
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
