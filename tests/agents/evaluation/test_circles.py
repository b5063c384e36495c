import csv
import io
import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from maumau_agents import tournament
from maumau_agents._util.stats import interval
from maumau_agents.evaluation.ratings import circles_in
from sample_bots import SHORT


@pytest.fixture(scope="module")
def table():
    return tournament({"a": "random", "b": "expert-v1", "c": "greedy"}, SHORT, 200)


def results_of(table, wins, matches):
    """As if the first of each pair had won so many."""
    return [
        replace(
            table.results[0],
            agent=agent,
            opponent=opponent,
            win_rate=count / matches,
            ci95=interval([matches - count, count]),
        )
        for (one, other), won in wins.items()
        for agent, opponent, count in ((one, other, won), (other, one, matches - won))
    ]


@pytest.mark.slow
def test_a_circle_is_told_only_where_the_intervals_support_every_step(table):
    clear = replace(table, results=results_of(table, {"ab": 70, "bc": 70, "ca": 62}, 100))
    assert clear.circles == [("a", "b", "c")]
    assert "a beats b, which beats c, which beats a" in clear.to_html()
    assert json.loads(clear.to_json())["circles"] == [["a", "b", "c"]]
    assert circles_in(results_of(table, {"ab": 70, "bc": 70, "ca": 58}, 100)) == []
    assert table.circles == [] and "circle:" not in table.to_html()


def test_a_long_circle_is_found_and_agents_outside_it_are_left_out(table):
    wins = {"ab": 80, "bc": 80, "cd": 80, "da": 80, "ac": 50, "bd": 50, "ae": 80, "be": 80}
    assert circles_in(results_of(table, wins, 100)) == [("a", "b", "c", "d")]


@pytest.mark.slow
def test_a_class_of_equal_bots_hardly_ever_forms_a_circle(table):
    rng, pairs = np.random.default_rng(0), list(combinations(map(str, range(30)), 2))
    runs = [dict(zip(pairs, rng.binomial(400, 0.5, len(pairs)), strict=True)) for _ in range(30)]
    assert sum(bool(circles_in(results_of(table, wins, 400))) for wins in runs) <= 1


def test_a_win_rate_short_of_all_never_reads_as_100(table):
    page = replace(table, results=results_of(table, {"ab": 1999, "bc": 1999, "ca": 1999}, 2000))
    assert "99.95 ±" in page.to_html() and "100.0 ±" not in page.to_html()


def test_each_agents_worst_result_is_shown(table):
    assert (table.worst["c"].opponent, table.worst["b"].opponent) == ("b", "c")
    assert json.loads(table.to_json())["worst_opponents"]["c"] == "b"
    assert f"{table.worst['b'].win_rate:.1%} ±" in table.to_html()


def test_a_tournaments_csv_has_each_pairing_with_the_agents_rating(table):
    rows = list(csv.DictReader(io.StringIO(table.to_csv())))
    rated = {rating.agent: rating for rating in table.ratings}
    for row, result in zip(rows, table.results, strict=True):
        assert (row["agent"], int(row["matches"])) == (result.agent, result.matches)
        assert (float(row["ci95_low"]), float(row["ci95_high"])) == result.ci95
        assert float(row["rating"]) == rated[result.agent].rating
        assert float(row["rating_ci95_high"]) == rated[result.agent].ci95[1]
