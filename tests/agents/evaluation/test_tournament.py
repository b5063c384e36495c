import json
import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from maumau_agents import tournament
from maumau_agents.evaluation import ratings
from maumau_agents.evaluation.tournament import groups
from maumau_env import Rules, load_records
from sample_bots import SHORT, Fixed


def test_two_agents_are_as_far_apart_as_their_win_rate_says():
    table = tournament([Fixed(-1)], SHORT, 2000)
    (mine, theirs), by_name = table.results, {rating.agent: rating for rating in table.ratings}
    assert (mine.opponent, mine.wins + theirs.wins) == ("greedy", 2000)
    assert (by_name["greedy"].rating, by_name["greedy"].ci95) == (0, (0, 0))

    def elo(rate):
        return 400 * math.log10(rate / (1 - rate))

    assert by_name["Fixed"].rating == pytest.approx(elo(mine.win_rate), abs=0.2)
    assert by_name["Fixed"].ci95 == pytest.approx(tuple(map(elo, mine.ci95)), abs=2)


def test_a_bot_that_is_called_greedy_is_not_the_anchor():
    namesake = Fixed()
    namesake.name = "greedy"
    rated = {rating.agent: rating.ci95 for rating in tournament([namesake], SHORT, 20).ratings}
    assert rated["greedy"] == (0, 0) != rated["greedy #2"]


@pytest.mark.slow
def test_ratings_stay_finite_and_in_doubt_when_someone_never_wins():
    table = tournament(["random", "greedy", Fixed()], matches=20)
    assert all(result.wins == 0 for result in table.results if result.agent == "random")
    last = table.ratings[-1]
    assert last.agent == "random"
    assert -5000 < last.ci95[0] < last.rating < last.ci95[1] < -300
    assert "Infinity" not in table.to_json() and len(json.loads(table.to_json())["ratings"]) == 3


@pytest.mark.parametrize("seats", [2, 3, 4])
@pytest.mark.slow
def test_the_model_recovers_known_strengths_and_its_intervals_cover_them(seats, monkeypatch):
    monkeypatch.setattr(ratings, "RESAMPLES", 100)
    generator, truth = np.random.default_rng(seats), np.array([0, 150, -200, 40, 300])
    meetings = groups(5, seats)
    present = np.array([np.bincount(group, minlength=5) for group in meetings], float)
    covered = []
    for run in range(20):
        strengths = [10 ** (truth[list(group)] / 400) for group in meetings]
        deals = [generator.multinomial(seats, s / s.sum(), 300).T for s in strengths]
        values, intervals = ratings.rate(present, deals, 0, run)
        assert values == pytest.approx(truth, abs=50)
        covered.extend(((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))[1:])
    assert 0.82 < np.mean(covered) < 1


@pytest.mark.parametrize(("agents", "seats"), [(2, 3), (2, 4), (3, 4), (4, 3), (4, 4)])
def test_larger_tables_mix_the_agents_and_seat_them_evenly(agents, seats, tmp_path, monkeypatch):
    monkeypatch.setattr(ratings, "RESAMPLES", 20)
    field = ["greedy"] * (agents - 1) + ["random"]
    table = tournament(field, Rules(seats, target_score=1), 40, save_matches=tmp_path)
    records = load_records(tmp_path)
    assert {len(set(record.players)) for record in records} == {min(agents, seats)}
    places = Counter(place for record in records for place in enumerate(record.players))
    assert len(places) == agents * seats and len(set(places.values())) == 1
    left = Counter((r.players[at - 1], r.players[at]) for r in records for at in range(seats))
    assert len({count for (one, other), count in left.items() if one != other}) == 1
    assert len(table.results) == agents * (agents - 1)
    for result in table.results:
        shared = [r for r in records if {result.agent, result.opponent} <= set(r.players)]
        assert result.matches == len(shared) >= 40
        assert result.wins == sum(r.players[r.game().winner] == result.agent for r in shared)


@pytest.mark.parametrize("seats", [3, 4])
@pytest.mark.parametrize("agents", [8, 9, 12, 30, 31, 100])
def test_a_large_field_needs_few_tables_and_everyone_meets_everyone(agents, seats):
    tables = groups(agents, seats)
    assert len(tables) <= agents**2 / 2
    assert {len(set(table)) for table in tables} == {seats}
    assert len(set(Counter(agent for table in tables for agent in table).values())) == 1
    met = {pair for table in tables for pair in combinations(table, 2)}
    assert len(met) == math.comb(agents, 2)


@pytest.mark.parametrize("field", [["greedy"], ["random"] * 101])
def test_too_few_or_too_many_agents_are_refused(field):
    with pytest.raises(ValueError, match="needs 2 to 100 agents"):
        tournament(field)
