"""A folder of students' bots: nothing is dropped in silence, and no bot holds the others up."""

import json
import shutil
from pathlib import Path

import pytest

from maumau_agents import tournament
from maumau_agents.cli import main
from maumau_env import Rules
from sample_bots import EXAMPLES, write_bot, write_network

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    monkeypatch.setattr("maumau_agents.evaluation.ratings.RESAMPLES", 20)
    Path("class").mkdir()


@pytest.mark.slow
def test_every_entry_plays_or_is_named_and_the_yardstick_keeps_its_name():
    for name in "ann.py", "greedy.py", "dora.py.txt":
        write_bot(Path("class", name), "")
    write_network(Path("class", "bob.safetensors"))
    Path("class", "run").mkdir()
    write_network(Path("class", "run", "agent.safetensors"))
    Path("class", "eve.ipynb").write_text("{}")
    Path("class", "fay.safetensors").write_text("Cut off.")
    table = tournament("class", Rules(target_score=1), 2, in_process=True)
    rated = {rating.agent: rating.ci95 for rating in table.ratings}
    assert rated.keys() == {"ann", "bob", "greedy.py", "run", "greedy"}
    assert rated["greedy"] == (0, 0)
    for name in "dora.py.txt", "eve.ipynb", "fay.safetensors":
        assert all(name in text for text in (table.to_html(), table.to_csv(), table.to_json()))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_class_of_30_stops_with_each_entry_at_fault_or_gives_a_full_table(capsys, monkeypatch):
    monkeypatch.setattr("maumau_agents.matches.STRIKES", 2)
    for name in "ann.py", "bob.py":
        write_bot(Path("class", name), "")
    for number in range(24):  # Each Python bot would cost the start of a process.
        write_network(Path("class", f"net{number}.safetensors"))
    write_bot(Path("class", "hangs.py"), "time.sleep(999)")
    write_bot(Path("class", "exits.py"), "os._exit(0)")
    Path("class", "notes.ipynb").write_text("{}")
    Path("class", "js").mkdir()
    shutil.copy(EXAMPLES / "_starters" / "bot.js", Path("class", "js", "bot.js"))
    Path("class", "js", "bot.cmd").write_text("node bot.js\n")
    command = "tournament class --rule target_score=1 --matches 2 --json r.json --move-seconds 3"
    command += " --rule max_round_turns=20 --rule max_redeals=0"  # Untrained networks take long.

    assert main([*command.split(), "--on-error", "raise"]) == 2
    last = " ".join(capsys.readouterr().err.splitlines()[-4:])
    assert all(name in last for name in ("hangs", "exits", "notes.ipynb", "--resume"))
    stopped = json.loads(Path("r.json").read_text())
    assert (stopped["complete"], len(stopped["results"])) == (False, 28 * 27)

    assert main([*command.split(), "--on-error", "forfeit", "--resume"]) == 0
    assert "notes.ipynb is left out" in capsys.readouterr().out
    full = json.loads(Path("r.json").read_text())
    assert (len(full["ratings"]), len(full["results"])) == (30, 30 * 29)
    assert {failure["agent"] for failure in full["failures"]} == {"hangs", "exits"}
    assert all(result in full["results"] for result in stopped["results"])  # Down to the timings.
