import csv
import hashlib
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from maumau_agents import evaluate
from maumau_agents._util import progress
from maumau_agents.cli import main
from maumau_agents.reporting import percent, show
from maumau_env import Rules
from sample_bots import SHORT, write_bot

QUICK = ["--matches", "20", "--rule", "target_score=30", "--in-process"]
NAMES = ["<b>=1+1", "[red]", "[/]:smile:", r"$\frac$ {} &amp;", "</svg><script>", "名前"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key.endswith(("href", "src"))]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.slow
def test_evaluate_py_writes_all_that_repeats_the_run(tmp_path):
    bot = write_bot(tmp_path / "bot.py", "")
    script = Path(__file__).parents[3] / "evaluate.py"
    words = [bot, "--against", "Greedy", "expert", "--players", "3", "--seed", "9", *QUICK]
    command = [sys.executable, script, *words, "--json", "new/out.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    written = json.loads((tmp_path / "new" / "out.json").read_text())
    assert (written["seed"], written["rules"]["target_score"]) == (9, 30)
    assert {"maumau", "numpy", "python"} <= set(written["versions"])
    digest = hashlib.sha256((tmp_path / "bot.py").read_bytes()).hexdigest()
    assert written["agents"][0]["sha256"] == digest
    first, second = written["results"]
    assert (first["players"], first["matches"], first["opponent"]) == (3, 21, "Greedy")
    assert second["opponent_full_name"].startswith("expert-v")
    assert f"{first['win_rate']:.1%}" in done.stdout


def test_names_appear_as_typed_in_the_terminal_and_in_the_report(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    results = evaluate(dict.fromkeys([*NAMES, "\x1b[2J"], "greedy"), rules=SHORT, matches=2)
    show(results.report())
    shown, page = capsys.readouterr().out, Page(results.to_html())
    for name in NAMES:
        assert name in shown
        assert name in page.texts and f"{name} against greedy" in page.texts
    assert "\x1b[2J" not in shown
    assert not {"b", "script"} & set(page.tags)


@pytest.mark.slow
def test_a_tournaments_report_is_one_page_with_its_tables_and_plot(tmp_path, capsys):
    bot = write_bot(tmp_path / "[red].py", "if view.phase == 'call': return 37")
    assert main(["tournament", bot, "random", *QUICK, "--report", f"{tmp_path}/r.html"]) == 0
    shown, text = capsys.readouterr().out, (tmp_path / "r.html").read_text("utf-8")
    page = Page(text)
    for words in "Ratings", "Cross table", f"{bot} missed calls":
        assert words in shown and any(words in text for text in page.texts)
    assert page.tags.count("svg") == 1
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search("https?:", text)


def test_a_failing_bot_costs_one_line_and_no_finished_result(tmp_path, capsys):
    bot = write_bot(tmp_path / "bot.py", "raise RuntimeError('two\\nlines')")
    words = ["evaluate", "greedy", bot, *QUICK, "--json", f"{tmp_path}/out.json"]
    assert main(words) == 2
    out, err = capsys.readouterr()
    assert f"{bot} failed. RuntimeError: two lines (bot.py, line 4)" in err.splitlines()[-1]
    assert "Stopped early" in out
    assert len(json.loads((tmp_path / "out.json").read_text())["results"]) == 1
    assert main([*words, "--on-error", "forfeit"]) == 0
    assert f"Forfeit: {bot} failed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--against", "nobody"], "Unknown agent 'nobody'"),
        (["--matches", "-5"], "matches must be"),
        (["--workers", "0"], "workers must be"),
        (["--players", "5"], "num_players"),
        (["--json", "."], "is a folder"),
        (["--report", "file/page.html"], "no writable folder"),
        (["--json", "a", "--report", "a"], "same file"),
        (["--save-matches", "file"], "saved in a folder"),
        (["--save-matches", "a", "--json", "a"], "same file"),
        (["--scheduler", ""], "address looks like"),
    ],
)
def test_a_mistake_is_one_line_before_any_play(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert main(["evaluate", "greedy", *words]) == 2
    out, err = capsys.readouterr()
    assert out == "" and cause in err and err.count("\n") == 1


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_in_a_log_and_in_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert main(["evaluate", "greedy", *QUICK]) == 0
    assert "of 20 matches" in capsys.readouterr().err


def test_only_all_reads_as_100_percent_and_only_none_as_zero():
    shares = 0, 1, 0.5, 1 / 4000, 3999 / 4000, 0.9995, 1e-6
    expected = ["0.0%", "100.0%", "50.0%", "0.03%", "99.98%", "99.95%", "0.0001%"]
    assert list(map(percent, shares)) == expected


def test_names_stay_text_in_a_spreadsheet():
    risky = ["=1+1", " @SUM(A1)", "-2+3", "+x", "007", "1/2", "TRUE"]
    plain = ['a,"b"', "名前", "ann2", "x;=1"]
    text = evaluate(
        dict.fromkeys([*risky, *plain, "\t=1"], "greedy"), rules=SHORT, matches=2
    ).to_csv()
    assert text.startswith("\ufeff")
    names = [row["agent"] for row in csv.DictReader(io.StringIO(text[1:]))]
    assert names == [*(f"'{name}" for name in risky), *plain, "\\t=1"]


def test_a_preset_is_named_and_its_rules_are_recorded():
    results = evaluate("random", rules="prsi", matches=4)
    assert results.report().headline == "2 players, prsi rules, seed 0"
    assert Rules(**json.loads(results.to_json())["rules"]) == Rules.preset("prsi")


def test_a_file_that_cannot_be_written_costs_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bot = write_bot(tmp_path / "bot.py", "os.makedirs('r.json', exist_ok=True)")
    assert main(["evaluate", bot, *QUICK, "--json", "r.json", "--csv", "r.csv"]) == 2
    assert "r.json" in capsys.readouterr().err and Path("r.csv").exists()


@pytest.mark.slow
def test_each_entrant_of_a_class_gets_feedback(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_bot(Path("students", "ann.py"), "")
    write_bot(Path("students", "bob", "bot.py"), "1 // 0")
    words = (
        "tournament students Coin=random --preset tiny --matches 4 --on-error forfeit --in-process"
    )
    assert main([*words.split(), "--feedback", "students/ann.py"]) == 2
    assert capsys.readouterr().out == ""
    assert main([*words.split(), "--feedback", "pages"]) == 0
    pages = {file.stem: file.read_text("utf-8") for file in Path("pages").iterdir()}
    assert {name: "ZeroDivisionError" in page for name, page in pages.items()} == {
        "ann": False,
        "bob": True,
        "Coin": False,
    }


def test_the_csv_has_the_figures_of_the_json(tmp_path):
    files = ["--csv", f"{tmp_path}/r.csv", "--json", f"{tmp_path}/r.json"]
    assert main(["evaluate", "expert-v1", "--players", "3", *QUICK, *files]) == 0
    (result,) = json.loads((tmp_path / "r.json").read_text())["results"]
    (row,) = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text()))
    assert float(row["win_rate"]) == result["win_rate"]
    assert float(row["win_rate_by_seat_2"]) == result["win_rate_by_seat"][2]
