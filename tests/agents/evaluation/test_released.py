"""Seeded results as version 0.1.0 gave them, down to every move of the saved matches."""

import hashlib
import json
from pathlib import Path

import pytest

from maumau_agents import evaluate, tournament
from maumau_env import Rules, load_records
from sample_bots import EXAMPLES, Fixed, fails_on_a_debt_of_four, never_calls, write_network

PINS = Path(__file__).parents[2] / "data" / "seeded-results-v1.json"
DICE = f"{EXAMPLES / 'class_bot.py'}:Dice"
COUNTER = f"{EXAMPLES / 'memory_bot.py'}:SuitCounter"
FIGURES = (
    *("agent", "opponent", "matches", "wins", "win_rate_by_seat", "ci95", "points_per_round"),
    *("decisions", "calls", "missed_calls", "catches", "missed_catches", "deferred_share"),
    *("forfeits", "opponent_missed_calls", "opponent_forfeits"),
)
BUILT_IN = {"expert": "expert-v1", "champion": "champion-v1", "random": "random"}
BOTS = {"dice": DICE, "counter": COUNTER, "silent": never_calls, "fixed": Fixed()}
FAILING = {"failing": fails_on_a_debt_of_four, "dice": DICE, "counter": COUNTER}
CASES = {
    **{f"built-in-{n}": (evaluate, BUILT_IN, n, 120, "raise") for n in (2, 3, 4)},
    **{f"bots-{n}": (evaluate, BOTS, n, 70, "raise") for n in (2, 3)},
    "search": (evaluate, {"search": "search-v1@4"}, 2, 6, "raise"),
    "sampled": (evaluate, {"sampled": write_network}, 2, 40, "raise"),
    "forfeits": (evaluate, FAILING, 4, 48, "forfeit"),
    "tournament-2": (
        tournament,
        {"failing": fails_on_a_debt_of_four, **BUILT_IN},
        2,
        40,
        "forfeit",
    ),
    "tournament-3": (tournament, {"dice": DICE, **BUILT_IN}, 3, 24, "raise"),
}


def outcome(case, folder):
    function, agents, players, matches, on_error = CASES[case]
    agents = {k: v(folder / "network") if v is write_network else v for k, v in agents.items()}
    rules, saved = Rules.preset("timed", num_players=players, target_score=60), folder / "matches"
    run = function(agents, rules=rules, matches=matches, seed=3, on_error=on_error, in_process=True)
    again = function(
        agents, rules=rules, matches=matches, seed=3, on_error=on_error, save_matches=saved
    )
    assert again == run
    written = json.loads(run.to_json(), parse_float=lambda text: round(float(text), 6))
    moves = [(record.seed, record.players, record.moves) for record in load_records(saved)]
    return {
        "results": [json.dumps([result[key] for key in FIGURES]) for result in written["results"]],
        "leads": [json.dumps(lead) for lead in written.get("differences", [])],
        "ratings": [f"{row['agent']} {row['rating']:.2f}" for row in written.get("ratings", [])],
        "failures": [f"{f['agent']} {f['seed']} {f['moves']}" for f in written["failures"]],
        "moves": hashlib.sha256(repr(moves).encode()).hexdigest(),
    }


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_released_results(case, tmp_path):
    assert outcome(case, tmp_path) == json.loads(PINS.read_text())[case]
