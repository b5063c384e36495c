import asyncio
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import DEFER, BotError, evaluate, tournament
from maumau_agents.cli import main
from maumau_env import CATCH, Record, Rules, load_records, view
from sample_bots import SHORT, Fixed, fails_on_a_debt_of_four, write_bot


class Picky(Fixed):
    """A batch agent that goes wrong, in the given way, at a debt of four."""

    def __init__(self, way):
        super().__init__()
        self.way = way

    def act(self, observations, action_masks):
        actions = super().act(observations, action_masks)
        debts = [view(SHORT, *row).debt for row in zip(observations, action_masks, strict=True)]
        bad = np.array(debts) == 4
        return self.way(actions, bad) if bad.any() else actions


FAILING = [
    (fails_on_a_debt_of_four, r"ZeroDivisionError.*sample_bots.py, line \d+"),
    (lambda view: None if view.debt == 4 else DEFER, "not None"),
    (lambda view: sys.exit() if view.debt == 4 else DEFER, "SystemExit"),
    (Picky(lambda actions, bad: {}["key"]), "KeyError"),
    (
        Picky(lambda actions, bad: np.where(bad, CATCH, actions)),
        "illegal action. CATCH .* can play",
    ),
    (Picky(lambda actions, bad: np.where(bad, 2**40, actions)), "1099511627776 is no action"),
    (Picky(lambda actions, bad: actions[:, None]), "integers of shape"),
    (Picky(lambda actions, bad: actions / 1), "float64"),
]


@pytest.mark.parametrize(("bot", "cause"), FAILING)
def test_a_failing_bot_is_named_with_the_position_and_finished_results_are_kept(bot, cause):
    with pytest.raises(BotError, match=f"^culprit .*{cause}") as caught:
        evaluate({"fine": "greedy", "culprit": bot}, rules=SHORT, matches=200)
    failure = caught.value.failure
    game = Record(SHORT, failure.seed, failure.moves).game()
    seat = game.current_player
    assert seat == failure.seat
    assert view(SHORT, game.observe(seat), game.action_mask(seat)).debt == 4
    assert f"seed {failure.seed}" in str(caught.value)
    assert caught.value.results == evaluate({"fine": "greedy"}, rules=SHORT, matches=200)
    assert not caught.value.results.complete


@pytest.mark.parametrize("bot", [bot for bot, _ in FAILING[::3]])
def test_a_forfeit_loses_exactly_the_matches_in_which_the_bot_failed(bot, tmp_path):
    results = evaluate(
        {"bot": bot}, rules=SHORT, matches=150, on_error="forfeit", save_matches=tmp_path
    )
    games = [(record.players.index("bot"), record.game()) for record in load_records(tmp_path)]
    stopped = [(seat, game) for seat, game in games if not game.is_over]
    assert results[0].forfeits == len(stopped) > 0
    assert all(view(SHORT, g.observe(seat), g.action_mask(seat)).debt == 4 for seat, g in stopped)
    assert results[0].wins == sum(game.winner == seat for seat, game in games)
    assert [failure.agent for failure in results.failures] == ["bot"]


def test_with_more_seats_a_forfeit_goes_to_the_best_other_score(tmp_path):
    def quits_late(view):
        return None if sum(view.scores) > 60 else DEFER

    rules = Rules(3)
    (result,) = evaluate("greedy", quits_late, rules, 60, on_error="forfeit", save_matches=tmp_path)
    wins = 0
    for record in load_records(tmp_path):
        game = record.game()
        others = [(game.current_player + step) % 3 for step in (1, 2)]
        winner = game.winner if game.is_over else max(others, key=game.scores.__getitem__)
        wins += record.players[winner] == "greedy"
    assert result.wins == wins
    assert result.opponent_forfeits > 30


def test_a_failure_that_no_single_match_repeats_still_counts():
    class OneAtATime(Fixed):
        def act(self, observations, action_masks):
            return super().act(observations, action_masks)[:1]

    with pytest.raises(BotError, match="fails in none of them alone"):
        evaluate(OneAtATime(), rules=SHORT, matches=20)
    assert evaluate(OneAtATime(), rules=SHORT, matches=20, on_error="forfeit")[0].forfeits > 10


def test_a_failure_in_watch_is_the_bots_too():
    class Forgetful(Fixed):
        def initial_state(self, n):
            return np.zeros(n)

        def act(self, observations, action_masks, state):
            return super().act(observations, action_masks), state

        def watch(self, seats, actions, state):
            return None if 4 in actions else state

    with pytest.raises(BotError, match=r"Forgetful .* state must have") as caught:
        evaluate(Forgetful(), rules=SHORT, matches=20)
    assert caught.value.failure.moves[-1] == 4


@pytest.mark.slow
def test_a_class_of_students_is_rated_although_one_file_does_not_even_load(tmp_path):
    good = write_bot(tmp_path / "ann" / "bot.py", "")
    broken = write_bot(tmp_path / "bob" / "bot.py", "if")
    with pytest.raises(ValueError, match="SyntaxError"):
        tournament([good, broken], SHORT, 20, in_process=True)
    table = tournament([good, broken], SHORT, 20, on_error="forfeit")
    assert table.ratings[-1].agent == broken
    assert {(r.forfeits, r.wins) for r in table.results if r.agent == broken} == {(20, 0)}
    assert "SyntaxError" in table.failures[0].reason


@pytest.mark.parametrize("length", [-1, 10**6])
def test_a_history_that_cannot_be_had_is_the_bots_failure(length):
    class Historian(Fixed):
        history = length

        def act(self, observations, action_masks, histories):
            return super().act(observations, action_masks)

    results = evaluate(Historian(), rules=SHORT, matches=4, on_error="forfeit")
    assert results[0].forfeits == 4 and "history must be from 0" in results.failures[0].reason


def test_ctrl_c_names_the_bot_that_was_thinking_even_under_forfeit():
    def slowpoke(view):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="slowpoke was thinking") as caught:
        evaluate("greedy", ["random", slowpoke], SHORT, 20, on_error="forfeit")
    assert [result.opponent for result in caught.value.results] == ["random"]


def test_each_distinct_failure_is_reported_with_its_count(tmp_path):
    def clumsy(view):
        if view.debt == 4:
            return {}[view.hand[0]]  # The key differs from match to match.
        if view.phase == "wish" and len(view.hand) == 2:
            raise asyncio.CancelledError
        return CATCH if len(view.hand) > 8 else DEFER

    results = evaluate(clumsy, rules=SHORT, matches=200, on_error="forfeit", save_matches=tmp_path)
    reasons = [reason for record in load_records(tmp_path) for _, reason in record.forfeits]
    assert len(results.failures) == 3 and len(reasons) == results[0].forfeits
    for cause in "KeyError", "CancelledError", "illegal action":
        (failure,) = [failure for failure in results.failures if cause in failure.reason]
        assert failure.count == sum(cause in reason for reason in reasons) > 1
        assert f"cost it {failure.count} matches" in results.to_html()


def test_a_bot_with_ever_new_messages_does_not_flood_the_results():
    def wordy(view):
        raise ValueError("".join(chr(ord("a") + card % 26) for card in view.hand))

    results = evaluate(wordy, rules=SHORT, matches=200, on_error="forfeit")
    assert len(results.failures) == 11 and "in further ways" in results.failures[-1].reason
    assert sum(failure.count for failure in results.failures) == results[0].forfeits


@pytest.mark.slow
def test_a_bot_that_moves_house_and_takes_the_terminal_leaves_the_run_untouched(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    body = f"import io, sys\nos.chdir({str(tmp_path / 'elsewhere')!r})\nsys.stdout = io.StringIO()"
    words = "--matches", "4", "--json", "r.json", "--save-matches", "m"
    assert main(["evaluate", write_bot(Path("bot.py"), body), *words]) == 0
    assert "Win rates" in capsys.readouterr().out and Path.cwd() == tmp_path
    assert Path("r.json").exists() and len(load_records("m")) == 4
    assert not any(Path("elsewhere").iterdir())


def test_a_bot_that_swallows_the_interrupt_is_stopped_at_its_next_choice():
    choices = []

    def deaf(view):
        choices.append(view)
        with suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        return DEFER

    with pytest.raises(KeyboardInterrupt, match="deaf was thinking") as caught:
        evaluate(["greedy", deaf], rules=SHORT, matches=200, on_error="forfeit")
    assert len(choices) == len(caught.value.results) == 1
