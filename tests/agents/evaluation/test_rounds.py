"""Results count rounds, show the blocked ones, and say under which rules they were played."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import maumau_agents
import maumau_env
from maumau_agents import compare, evaluate, tournament
from maumau_agents.cli import main
from maumau_agents.reporting import blocked_note
from maumau_env import Rules
from sample_bots import SHORT

DATA = Path(__file__).parents[2] / "data"
STALLING = Rules(3, target_score=20, free_stocks=1, max_round_turns=35)


@pytest.mark.parametrize("run", [evaluate, tournament, compare])
def test_the_counts_are_those_of_the_matches_and_every_form_shows_them(run):
    records, expected = [], [0, 0, 0]
    results = run(["random", "expert-v1"], rules=STALLING, matches=9, save_matches=records.extend)
    for record in records:
        game = record.game(0)
        for move in record.moves:
            before = game.rounds_played
            game.step(move)
            if game.rounds_played > before:
                last = game.last_round
                expected = [
                    n + more
                    for n, more in zip(expected, (1, last.endgame, last.blocked), strict=True)
                ]
    keys = "rounds", "endgame_rounds", "blocked_rounds"
    assert [getattr(results, key) for key in keys] == expected and min(expected) > 0
    assert [json.loads(results.to_json())[key] for key in keys] == expected
    assert "rounds blocked" in results.to_html() and "rounds blocked" in results.to_latex()
    rows = csv.DictReader(results.to_csv().splitlines())
    assert max(float(row["blocked_share"]) for row in rows) > 0.01
    assert type(results) is getattr(maumau_agents, type(results).__name__)


def test_a_share_of_one_percent_is_not_shown():
    assert (blocked_note(1, 100), blocked_note(2, 100)[:4]) == ("", "2.0%")
    assert (
        "blocked"
        not in evaluate("greedy", rules=SHORT, matches=20).report().tables[0].columns[-1].key
    )


@pytest.mark.parametrize("command", ["evaluate", "tournament", "compare"])
def test_a_runs_own_rules_hold_unless_others_are_typed(command, tmp_path):
    run, out = DATA / "run-v2", tmp_path / "r.json"
    own = Rules.from_dict(json.loads((run / "settings.json").read_text())["rules"])
    for typed, rules in ([], own), (["--rule", "hand_size=3"], {"hand_size": 3}):
        assert main([command, str(run), "--matches=2", f"--json={out}", *typed]) == 0
        played = Rules.from_dict(json.loads(out.read_text())["rules"])
        assert played.changes(own) == (rules if typed else {})


@pytest.mark.slow
def test_the_help_loads_neither_the_game_nor_a_compiler():
    program = [sys.executable, "-X", "importtime", "-m", "maumau_agents", "--help"]
    loaded = subprocess.run(program, capture_output=True, text=True, check=True).stderr
    assert "argparse" in loaded and "numba" not in loaded and "maumau_env" not in loaded


def test_both_packages_and_the_command_give_the_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"maumau {maumau_env.__version__}\n"
    assert maumau_agents.__version__ == maumau_env.__version__
