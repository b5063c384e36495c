import json
import signal
from pathlib import Path

import pytest

from maumau_agents import make_agent, review_bot, write_feedback
from maumau_agents.analysis.review.decision import kind_of
from maumau_agents.analysis.review.habits import _cost_per_match, _Departure
from maumau_env import DRAW, JACK, PRESETS, Batch, Record, Rules, view
from reviewed import EXPERT
from sample_bots import defers, never_calls


class WastesJacks:
    def __init__(self, rules, seed):
        self.expert = make_agent(EXPERT, rules)

    def act(self, observations, action_masks):
        jacks, actions = action_masks[:, JACK:32:8], self.expert.act(observations, action_masks)
        wasted = jacks.any(axis=1) & (action_masks[:, :32].sum(axis=1) > jacks.sum(axis=1))
        actions[wasted] = JACK + 8 * jacks[wasted].argmax(axis=1)
        return actions


@pytest.mark.parametrize(
    ("bot", "kind"),
    [
        (WastesJacks, "plays a Jack while another card fits"),
        (never_calls, "does not call its last card"),
    ],
)
@pytest.mark.slow
def test_a_planted_habit_comes_first(bot, kind):
    result = review_bot(bot, 60, guide=EXPERT)
    worst = result.habits[0]
    assert worst.kind == kind and worst.ci95[0] > 0
    record, seat, decision = worst.example
    game = record.game(decision.move)
    position = view(game.rules, game.observe(seat), game.action_mask(seat))
    assert record.players[seat] == result.bot and decision.action == record.moves[decision.move]
    assert kind_of(position, decision.action, decision.guide_action) == kind and decision.grade
    assert f"1. It {kind}" in result.to_html()


@pytest.fixture(scope="module")
def greedys():
    return review_bot("greedy", 300, guide=EXPERT)


@pytest.mark.slow
def test_every_example_is_a_mistake_of_its_habits_kind(greedys):
    examples = {habit.kind: habit.example.decision for habit in greedys.habits if habit.example}
    assert len(examples) >= 5
    for kind, decision in examples.items():
        assert decision.grade in ("mistake", "blunder") and decision.kind == kind


def test_the_interval_of_three_deals_has_students_t():
    records = [Record(None, seed) for seed in (1, 2, 3)]
    departures = [_Departure("habit", record.seed / 10, record, 0, DRAW) for record in records]
    cost, (_, high) = _cost_per_match(departures, records)
    assert (high - cost) / (0.1 / 3**0.5) == pytest.approx(4.303, abs=1e-3)


@pytest.mark.parametrize(("turns", "shown"), [(8, True), (400, False)])
def test_the_page_gives_the_blocked_share_above_one_percent(turns, shown):
    result = review_bot("greedy", 20, Rules(target_score=1, max_round_turns=turns), EXPERT)
    assert (result.rounds > result.matches) == (result.blocked_rounds > 0) == shown
    note = f"{result.blocked_rounds / result.rounds:.1%} of the rounds were blocked"
    assert result.to_html().count(note) == shown


@pytest.mark.slow
def test_the_costs_add_up_to_the_gap_in_win_rates(greedys):
    result = greedys
    assert result.cost == pytest.approx(sum(habit.cost for habit in result.habits))
    assert result.cost == pytest.approx(0.678 - 0.5, rel=1 / 3)  # The expert's win rate, less half.
    stored = json.loads((Path(__file__).parents[2] / "data" / "bot-review-v1.json").read_text())
    written = json.loads(result.to_json())
    assert stored.keys() <= written.keys() and stored["version"] == written["version"]
    example = written["habits"][0]["example"]
    assert stored["habits"][0]["example"].keys() <= example.keys()
    assert example["record"] == str(result.habits[0].example.record)


def test_an_interrupt_keeps_what_was_summed():
    def interrupt(done, total):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        review_bot("random", 40, "small", progress=interrupt)
    results = caught.value.results
    assert results.habits[0].example and "16 matches only" in results.to_html()


@pytest.mark.filterwarnings("error")  # Its matches repeat each other, which is no harm here.
def test_the_guide_has_no_habit():
    result = review_bot(EXPERT, 2, guide=EXPERT)
    assert (result.habits, result.cost) == ([], 0)
    assert "No habit" in result.to_html()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.slow
def test_every_pair_of_legal_moves_has_words_that_fit_the_table(preset):
    batch, kinds = Batch(preset, num_games=8, seed=0), set()
    for _ in range(60):
        for row in zip(batch.observations, batch.action_masks, strict=True):
            position = view(batch.rules, *row)
            legal = position.legal_actions
            kinds |= {
                kind_of(position, one, other) for one in legal for other in legal if one != other
            }
        batch.step(batch.random_actions())
    wild, plain = ("Queen", "Jack") if preset == "prsi" else ("Jack", "Queen")
    assert {f"plays a {wild} while another card fits", "draws although a card fits"} <= kinds
    assert not any(plain in kind for kind in kinds)


def test_each_entrant_gets_a_page_whatever_its_name_or_its_faults(tmp_path):
    bots = {"../<b>Anna": defers, "b_anna": lambda view: 1 // 0, "": lambda view: DRAW}
    files = write_feedback(bots, tmp_path / "pages", 4, "tiny")
    assert sorted(files.values()) == sorted((tmp_path / "pages").iterdir())
    assert [file.name for file in files.values()] == ["b_Anna.html", "b_anna-2.html", "bot.html"]
    first, second, _ = (file.read_text(encoding="utf-8") for file in files.values())
    assert "&lt;b&gt;Anna" in first and "<b>Anna" not in first
    assert "ZeroDivisionError" in second and "ZeroDivisionError" not in first


def test_a_bot_that_cannot_be_made_gets_a_page_that_says_so(tmp_path):
    class Broken:
        def __init__(self, rules, seed):
            raise RuntimeError("No brain")

    (page,) = write_feedback({"ann": Broken}, tmp_path, 2, "tiny").values()
    assert "No brain" in page.read_text(encoding="utf-8")


def test_no_option_is_silently_another(tmp_path):
    with pytest.raises(TypeError, match="no save_matches"):
        review_bot("greedy", 2, "tiny", save_matches=tmp_path)
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        write_feedback({"ann": lambda view: 1 // 0}, tmp_path, 2, "tiny", on_error="raise")


def test_feedback_replaces_its_own_pages_and_no_other_file(tmp_path):
    for _ in range(2):
        write_feedback({"ann": "greedy"}, tmp_path, 2, "tiny")
    (tmp_path / "bob.html").write_text("Bob's essay")
    with pytest.raises(ValueError, match="not written over"):
        write_feedback({"cat": "greedy", "bob": "greedy"}, tmp_path, 2, "tiny")
    assert (tmp_path / "bob.html").read_text() == "Bob's essay"
    assert not (tmp_path / "cat.html").exists()
