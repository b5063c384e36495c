"""The review of one match. `expert-v1` guides most tests, since it is ten times as quick."""

import json
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import DEFER, review
from maumau_agents.analysis.review import Advice, Guide
from maumau_agents.analysis.review.guide import _believer
from maumau_agents.analysis.review.match import chance
from maumau_agents.play_loop import PlayLoop
from maumau_agents.players.baselines.registry import builtin_network, full_name
from maumau_env import DRAW, MAU, PASS, PRESETS, Batch, Game, Record, Rules, action_name, as_rules
from reviewed import EXPERT, match_with_a_missed_call, matches_of
from sample_bots import SHORT, never_calls, write_network

DATA = Path(__file__).parents[2] / "data"
# Most rounds are blocked, and the seat that begins has an extra turn to shed points.
BLOCKING = Rules(target_score=1, hand_size=2, max_round_turns=3, max_redeals=2)


@pytest.fixture(scope="module")
def guide():
    return Guide(EXPERT)


@pytest.mark.parametrize(
    ("preset", "player"),
    [("standard", "champion-v3"), ("german", "champion-v1"), ("timed", "champion-v1")],
)
def test_hidden_cards_follow_the_belief_of_the_newest_fitting_champion(preset, player):
    assert _believer(PRESETS[preset]) is builtin_network(player, PRESETS[preset])


@pytest.mark.parametrize("preset", ["prsi", "small"])
def test_no_belief_is_taken_from_a_game_with_other_cards_or_powers(preset):
    assert _believer(PRESETS[preset]) is None


def test_each_choice_gets_a_chance_for_every_legal_move():
    (record,) = matches_of(["greedy", EXPERT], SHORT)
    calls = []
    result = review(record, 1, EXPERT, samples=32, progress=lambda *done: calls.append(done))
    games = [record.game(move) for move in range(len(record.moves))]
    choices = [game for game in games if game.current_player == 1 and game.legal_actions()[1:]]
    assert [choice.move for choice in result.decisions] == [len(game.history) for game in choices]
    for decision, game in zip(result.decisions, choices, strict=True):
        assert decision.action == record.moves[decision.move]
        assert sorted(decision.chances) == game.legal_actions()
        assert decision.loss == max(decision.chances.values()) - decision.chances[decision.action]
    assert result.skill == 0  # The seat played as the guide does.
    assert result.start + result.luck == pytest.approx(float(record.winner == 1))
    assert calls[-1] == (len(record.moves), len(record.moves))


@pytest.mark.parametrize("guide", [None, "greedy"])
def test_cards_that_the_seat_never_saw_change_nothing(guide):
    deck = list(np.random.default_rng(5).permutation(32))
    start = Record(None, 1, dealer=1, deck=deck)
    loop = PlayLoop(Batch.from_games([start.game()]), [EXPERT], 0, one_round=True, record=True)
    loop.run()
    moves = loop.moves(0)[:8]
    record = Record(None, 1, moves, 1, deck)
    end, guide = record.game(), Guide(guide)

    def reviewed(one, other):
        swapped = [{one: other, other: one}.get(card, card) for card in deck]
        result = review(Record(None, 2, moves, 1, swapped), 0, guide, samples=32)
        return result.to_json(), result.to_html()

    result = review(record, 0, guide, samples=32)
    assert result.decisions
    assert reviewed(end.hands[1][0], end.stock[-1]) == (result.to_json(), result.to_html())
    assert reviewed(end.hands[0][0], end.stock[-1])[0] != result.to_json()


def test_later_moves_change_no_chance_and_another_seed_does(guide):
    (record,) = matches_of(["greedy", EXPERT], Rules())
    short, long = (Record(None, record.seed, record.moves[:moves]) for moves in (12, 24))
    first = review(short, 0, guide, samples=32).decisions
    assert first and first == review(long, 0, guide, samples=32).decisions[: len(first)]
    assert first != review(short, 0, EXPERT, seed=1, samples=32).decisions


@pytest.mark.slow
def test_chances_between_60_and_80_percent_come_true_as_often(guide):
    rng, promised, won = np.random.default_rng(0), [], []
    for record in matches_of([EXPERT, EXPERT], Rules(), 400):
        for move in rng.integers(len(record.moves), size=3):
            game = record.game(move)
            seat = game.current_player
            advice = guide.advise(game.observe(seat), game.action_mask(seat), 32)
            if 0.6 <= (chance := advice.chances[record.moves[move]]) <= 0.8:
                promised.append(chance)
                won.append(record.winner == seat)
                break  # One for each match, so that they are independent.
    assert len(won) > 120
    assert abs(np.mean(won) - np.mean(promised)) < 2.6 * np.sqrt(0.21 / len(won))


@pytest.mark.parametrize(
    "rules", [Rules(target_score=80), Rules(4), Rules.preset("prsi", num_players=3), BLOCKING]
)
def test_a_score_is_worth_what_played_matches_make_of_it(rules):
    batch = Batch(rules, seeds=range(6000))
    if rules.target_score > 1:
        PlayLoop(batch, [EXPERT], 0, one_round=True).run()
    chances = Guide(EXPERT, rules).equity(batch.observe(np.zeros(len(batch), int)))
    PlayLoop(batch, [EXPERT], 0).run()
    won = batch.scores.argmax(axis=1) == 0
    for third in np.array_split(chances.argsort(kind="stable"), 3):
        assert won[third].mean() == pytest.approx(chances[third].mean(), abs=0.035)


@pytest.mark.parametrize("redeals", [1, 2])
def test_a_round_that_is_dealt_again_is_worth_what_the_next_deal_is(redeals):
    batch = Batch(BLOCKING, seeds=range(12_000))
    for _ in range(redeals):
        PlayLoop(batch, [EXPERT], 0, one_round=True).run()
    batch = batch.select(np.flatnonzero(~batch.finished))
    movers = batch.current_players
    chances = Guide(EXPERT, BLOCKING).equity(batch.observe(movers))
    PlayLoop(batch, [EXPERT], 0).run()
    assert len(batch) > 3000 and np.ptp(chances) == 0
    assert chances[0] == pytest.approx(np.mean(batch.scores.argmax(axis=1) == movers), abs=0.035)


def test_a_review_tells_a_round_dealt_again_from_one_that_is_unfinished():
    records = matches_of(["greedy", EXPERT], BLOCKING, 20)
    record = next(played for played in records if played.game().rounds_played == 3)
    result = review(record, 0, EXPERT, samples=32)
    assert [(round_.winner, round_.blocked) for round_ in result.rounds[:2]] == [(None, True)] * 2
    assert all(0.2 < round_.after < 0.8 and round_.points == 0 for round_ in result.rounds[:2])
    assert result.start + result.skill + result.luck == pytest.approx(float(record.winner == 0))
    assert "of the rounds were blocked" in result.to_html()
    cut = Record(BLOCKING, record.seed, record.moves[: result.rounds[0].end + 1])
    rows = review(cut, 0, EXPERT, samples=32).report().tables[1].rows
    assert [row["outcome"] for row in rows[:-1]] == ["dealt again", "unfinished"]


@pytest.mark.parametrize("moves", [0, 3])
def test_a_forfeit_decides_the_match_as_luck(guide, moves):
    (played,) = matches_of(["greedy", EXPERT], Rules())
    record = Record(None, played.seed, played.moves[:moves], forfeits={1: "It hung."})
    for seat, won in enumerate([1, 0]):
        result = review(record, seat, guide, samples=16)
        assert result.start + result.skill + result.luck == pytest.approx(won)


def test_a_hoard_of_cards_gets_fewer_samples(guide):
    game, samples = Game(seed=0), []
    for draws in (0, 16):
        while len(game.history) < 2 * draws:
            game.step(DRAW if DRAW in game.legal_actions() else PASS)
        seat = game.current_player
        samples.append(guide.advise(game.observe(seat), game.action_mask(seat)).samples)
    assert samples[0] > 2 * samples[1] > 64


@pytest.mark.parametrize("samples", [16, 400])
def test_noise_alone_makes_no_mistake(samples):
    rng = np.random.default_rng(0)

    def worse(means):
        drawn = rng.normal(means, samples**0.5 / 200, (samples, 8)).T
        return Advice(dict(enumerate(drawn)), {}, 0).clearly_worse

    assert sum(0 in worse([0.5] * 8) for _ in range(500)) <= 6
    assert worse([0.45] + [0.5] * 7) == {0}


def test_a_lead_over_the_guide_counts_as_far_as_it_is_clear_of_the_noise():
    noise = np.resize([0.1, -0.1], 100)  # A standard error of 0.01.
    leads = {1: 0.015, 2: -0.015, 4: 0.2}
    outcomes = {action: 0.5 + lead + noise for action, lead in leads.items()}
    chances = Advice(outcomes | {3: np.full(100, 0.5)}, {}, 3).chances
    assert list(chances) == [4, 3, 1, 2]
    assert chances == pytest.approx({4: 0.698, 3: 0.5, 1: 0.5, 2: 0.485}, abs=1e-4)


def test_moves_tie_if_they_show_the_same_chance_and_neither_is_clearly_worse():
    noise, even = np.resize([0.1, -0.1], 100), np.full(100, 0.5)
    outcomes = {0: even + noise + 0.01, 1: even + noise - 0.002, 2: even + noise - 0.02}
    assert Advice(outcomes | {3: even, 4: even - 0.001}, {}, 3).tied == (3, 0, 1)


@pytest.mark.slow
def test_a_missed_call_is_a_mistake_and_costs_skill():
    record = match_with_a_missed_call([never_calls, EXPERT])
    result = review(record, 0, EXPERT)
    silent = next(choice for choice in result.mistakes if MAU in choice.chances)
    assert (silent.action, silent.best, silent.grade) == (PASS, MAU, "blunder")
    assert silent.kind == "does not call its last card"
    assert silent.round_chances == silent.chances  # The match is this one round.
    assert result.skill < -3 * result.skill_error
    assert result.start + result.skill + result.luck == pytest.approx(float(record.winner == 0))


@pytest.mark.parametrize(("preset", "players"), [("german", 4), ("prsi", 3), ("tiny", 2)])
@pytest.mark.slow
def test_any_table_is_reviewed(preset, players):
    rules = Rules.preset(preset, num_players=players, target_score=1)
    (record,) = matches_of(["random"] * players, rules, seed=1)
    record = Record(rules, record.seed, record.moves[:40])
    result = review(record, players - 1, samples=16)
    assert result.decisions and result.guide in result.to_html()
    assert all(
        0 <= chance <= 1 for choice in result.decisions for chance in choice.chances.values()
    )


@pytest.mark.parametrize(
    ("rules", "name"),
    [
        ("standard", "champion"),
        ("german", "champion"),
        ("prsi", "champion"),
        ("timed", "champion-v1"),  # The champion of these rules hoards cards.
        (Rules.preset("prsi", free_stocks=None), "expert-v2"),
        (Rules(wild_rank="K"), "expert-v2"),
        ("small", "expert-v2"),
    ],
)
def test_the_default_guide_follows_the_rules(rules, name, monkeypatch, tmp_path):
    monkeypatch.setattr("maumau_agents.analysis.review.guide.ROUNDS", 16)
    monkeypatch.chdir(tmp_path)
    expected = full_name(name, as_rules(rules))
    Path(expected).mkdir()
    write_network(Path(expected, "agent.safetensors"))  # A run of that name is not the guide.
    guide = Guide(None, rules)
    assert guide.name == expected and guide.agent.builtin


class Remembers:
    history = 4

    def initial_state(self, rows):
        return np.zeros(rows)

    def watch(self, movers, actions, state):
        return state + 1

    def act(self, observations, action_masks, state, histories):
        assert histories.shape == (len(state), 4)
        return action_masks.argmax(axis=1), state


class Cheats:
    def act(self, observations, action_masks):
        return action_masks.argmin(axis=1)


def test_any_agent_may_guide_and_a_failing_one_is_named():
    (record,) = matches_of(["random"] * 2, PRESETS["tiny"], seed=1)
    assert review(record, 1, Remembers(), samples=16).guide == "Remembers"
    assert review(record, 1, lambda view: DEFER, samples=16).decisions
    for guide, cause in [(Cheats(), "illegal action"), (lambda view: 1 // 0, "ZeroDivisionError")]:
        with pytest.raises(ValueError, match=f"The guide .*{cause}"):
            review(record, 1, guide)


def test_bad_arguments_are_refused(guide):
    record = Record(None, 0)
    assert review(record, 0, guide).decisions == []
    with pytest.raises(TypeError, match="must be a Record"):
        review("match.maumau")
    with pytest.raises(IndexError, match="seat"):
        review(record, 2)
    with pytest.raises(ValueError, match="samples"):
        review(record, samples=1)
    with pytest.raises(ValueError, match="other rules"):
        review(Record(SHORT, 0), 0, guide)


@pytest.mark.parametrize("version", [1, 2])
def test_the_json_keeps_the_fields_and_the_meaning_of_each_version(version):
    stored = json.loads((DATA / f"review-v{version}.json").read_text())
    result = review(Record.load(DATA / "record-v1.maumau"), 0, EXPERT, samples=16)
    written = json.loads(result.to_json())
    assert (written["format"], written["version"]) == ("maumau review", 2)
    assert stored["version"] == version and stored.keys() <= written.keys()
    for part in ("rounds", "decisions"):
        assert stored[part][0].keys() <= written[part][0].keys()
    assert Rules.from_dict(stored["rules"]) == result.record.rules
    assert written["start"] == pytest.approx(stored["start"], abs=0.03)
    assert written["decisions"][0]["action"] == action_name(result.decisions[0].action)


def test_only_a_certainty_reads_as_one():
    assert list(map(chance, (0.5, 0.9996, 1))) == ["50.0%", "99.9%", "100.0%"]
