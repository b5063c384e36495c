import numpy as np
import pytest

from maumau_agents import evaluate
from maumau_agents._util.stats import interval
from maumau_agents.evaluation.arena import Job, play
from maumau_agents.players.loading.factory import factory_for
from maumau_env import Rules
from sample_bots import SHORT, Fixed


@pytest.mark.slow
def test_the_interval_covers_the_long_run_value_in_95_percent_of_2000_runs():
    runs, deals = 2000, 50
    lineup = factory_for("greedy"), factory_for(Fixed(-1))
    job = Rules(target_score=1), 11, range(runs * deals)
    wins = sum(play(Job(*job, seat, lineup[:: 1 - 2 * seat])).winners == seat for seat in (0, 1))
    long_run = wins.mean() / 2
    assert long_run > 0.52
    intervals = [interval(np.bincount(run, minlength=3)) for run in wins.reshape(runs, deals)]
    assert 0.93 <= np.mean([low <= long_run <= high for low, high in intervals]) <= 0.97


def test_with_two_values_it_is_the_agresti_coull_interval():
    assert interval([90, 10]) == pytest.approx((0.0535, 0.1761), abs=1e-4)


def test_the_deal_is_the_unit():
    """The same 1,000 wins in 2,000 matches, from deals that decide all or nothing."""
    luck, skill = np.ptp(interval([500, 0, 500])), np.ptp(interval([10, 980, 10]))
    assert luck == pytest.approx(2 * 1.96 * 0.5 / 1000**0.5, rel=0.01)
    assert skill < luck / 5


@pytest.mark.parametrize("deals", [1, 10, 1000, 10**6])
def test_deals_that_all_agree_leave_the_doubt_of_an_exact_interval(deals):
    unseen = 1 - 0.025 ** (1 / deals)  # The largest share of other deals that could have hidden.
    never, always, even = ([deals * (at == wins) for at in range(3)] for wins in (0, 2, 1))
    assert interval(never)[0] == 0 and interval(always)[1] == 1
    assert 0.8 * unseen < interval(never)[1] < 1.4 * unseen
    assert 0.8 * unseen < np.ptp(interval(even)) < 1.4 * unseen


def test_a_deterministic_agent_against_itself_is_even_but_not_certain():
    (result,) = evaluate(Fixed(), Fixed(), SHORT, 200)
    assert result.ci95[0] < result.win_rate == 0.5 < result.ci95[1]
