"""Full games sampled from what one seat has seen."""

from collections import Counter
from functools import cache
from itertools import combinations, islice
from math import prod

import numpy as np
import pytest
from scipy.stats import chisquare

from maumau_env import (
    MAU,
    MAU_MAU,
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    SPARE_INDICES,
    STATE_FIELDS,
    Batch,
    Game,
    Rules,
    view,
)
from refereed import (
    HOUSE_RULES,
    careful,
    deal,
    each_house,
    finish,
    ids,
    play_out,
    some_rules,
    table,
)
from reference import JACK, rank


def observations_of(rules, seeds):
    """Every seat's observation and mask at every step of those matches."""
    for seed in seeds:
        game = Game(rules, seed)
        for _ in play_out(game, seed):
            for seat in range(rules.num_players):
                yield game.observe(seat), game.action_mask(seat)


def assert_playable(game, steps):
    for _ in islice(play_out(game, 0), steps):
        cards = [card for pile in (*game.hands, game.stock, game.discard) for card in pile]
        assert sorted(cards) == list(game.rules.cards)
        assert np.isfinite(game.state(game.current_player)).all()


@each_house
def test_the_sampled_game_shows_the_same_observation_and_mask(rules):
    obs, masks = map(np.array, zip(*observations_of(rules, range(8)), strict=True))
    phases = obs[:, OBSERVATION_FIELDS["phase"]].any(axis=0)
    assert phases.sum() == (3 if rules.auto_calls else 5)
    batch = Batch.from_observations(rules, obs, seed=0)
    assert np.array_equal(batch.observe(np.zeros(len(obs), int)), obs)
    assert np.array_equal(batch.action_masks * (batch.current_players == 0)[:, None], masks)
    for row in range(0, len(obs), len(obs) // 40):
        game = Game.from_observation(rules, obs[row], seed=row)
        assert np.array_equal(game.observe(0), obs[row])
        assert_playable(game, 20)


def test_so_does_it_at_any_other_table():
    for seed, rules in enumerate(some_rules(150)):
        positions = islice(observations_of(rules, [seed, seed + 1000]), 500)
        obs, masks = map(np.array, zip(*positions, strict=True))
        batch = Batch.from_observations(rules, obs, seed)
        assert np.array_equal(batch.observe(np.zeros(len(obs), int)), obs)
        assert np.array_equal(batch.action_masks * (batch.current_players == 0)[:, None], masks)
        assert_playable(batch.game(len(obs) // 2), 20)


@pytest.mark.parametrize("rules", [Rules(), Rules(3, target_score=10_000, max_round_turns=9_999)])
def test_an_observation_that_went_through_float16(rules):
    obs = np.array([vector for vector, _ in islice(observations_of(rules, [0]), 5000)])
    half = obs.astype(np.float16)
    assert (half != obs).any(axis=1).mean() > 0.5
    sampled = Batch.from_observations(rules, half, seed=0)
    exact = Batch.from_observations(rules, obs, seed=0)
    assert np.array_equal(sampled.action_masks, exact.action_masks)
    assert np.abs(sampled.states() - exact.states()).max() <= (0 if rules == Rules() else 2**-11)


def test_a_score_that_float16_rounds_up_to_the_target_ends_no_match():
    rules = Rules(target_score=10_000)
    obs = Game(rules, 0).observe(0)
    obs[OBSERVATION_FIELDS["scores"].start] = np.float16(0.9999)
    assert Game.from_observation(rules, obs).scores == [9_999, 0]


def test_a_coarser_rounding_is_named():
    obs = Game(seed=0).observe(0)
    with pytest.raises(ValueError, match="more coarsely than in float16"):
        Game.from_observation(None, (obs.view(np.uint32) + 2**15 >> 16 << 16).view(np.float32))


@pytest.mark.parametrize(
    ("shown", "told"), [("standard", "tiny"), ("small", "tiny"), ("tiny", "standard")]
)
def test_an_observation_of_another_deck_is_refused(shown, told):
    with pytest.raises(ValueError, match="do not add up"):
        Game.from_observation(told, Game(shown, seed=0).observe(0))


def test_the_seed_fixes_the_hidden_cards_and_all_later_shuffles():
    obs = Game(seed=0).observe(1)
    first, again, other = (Game.from_observation(None, obs, seed) for seed in (1, 1, 2))
    assert table(first) == table(again) != table(other)
    assert table(finish(first)) == table(finish(again))


def every_deal(position):
    """The other hands, in every way that honours the counts, the calls and the held cards."""

    def honours(hand, call):
        if call == MAU_MAU:
            return rank(*hand) == JACK
        return not (call == MAU and position.rules.auto_calls and rank(*hand) == JACK)

    def fill(seat, left):
        if seat == len(position.hand_sizes):
            return [] if left & set(position.held) else [()]
        return [
            (hand, *rest)
            for hand in combinations(sorted(left), position.hand_sizes[seat])
            if honours(hand, position.calls[seat])
            for rest in fill(seat + 1, left - set(hand))
        ]

    return fill(1, set(range(32)) - set(position.hand) - set(position.discard))


def assert_distribution(game, weights=None):
    """Sampled deals, from the mover's side, come as often as an exact count says."""
    seat = game.current_player
    deals = every_deal(view(game.rules, game.observe(seat), game.action_mask(seat)))
    samples, others = 30 * len(deals) + 3000, game.rules.num_players - 1
    batch = Batch.from_observations(
        game.rules,
        np.tile(game.observe(seat), (samples, 1)),
        seed=0,
        weights=None if weights is None else np.tile(weights, (samples, 1, 1)),
    )
    hands = batch.states()[:, STATE_FIELDS["other_hands"]].reshape(samples, 3, 32)[:, :others]
    counts = Counter(map(tuple, (hands @ 2.0 ** np.arange(32)).tolist()))
    found = [counts[tuple(sum(2**card for card in hand) for hand in deal)] for deal in deals]
    assert sum(found) == samples, "an impossible deal"
    weights = np.ones((others, 32)) if weights is None else weights
    odds = np.array([prod(weights[i, c] for i in range(others) for c in d[i]) for d in deals])
    assert chisquare(found, samples * odds / odds.sum()).pvalue > 0.001
    return len(deals)


def called(calls, **options):
    """Seat 2 is to move; the others hold one card each, JH and JS."""
    return deal("10C JH", "QC JS", "7D 8D", top="KC", **options).play(calls)


@cache
def after_a_reshuffle():
    """A position with a `MAU_MAU` in which the others hold few cards, all but one of them known."""
    for seed in range(10_000):
        game = Game(Rules(num_players=3, hand_size=7), seed)
        for _ in play_out(game, seed, [careful]):
            mover = game.current_player
            position = view(game.rules, game.observe(mover), game.action_mask(mover))
            cards, known = (
                sum(position.hand_sizes[1:]),
                len(set(position.held) - set(position.hand)),
            )
            if (
                MAU_MAU in position.calls[1:]
                and cards == known + 1 == 4
                and position.stock_size > 5
            ):
                return game
    raise LookupError


def test_deals_are_uniform():
    assert assert_distribution(deal("10C QH", "7D 8D", top="KC")) == 29 * 28 / 2


def test_mau_mau_means_a_jack_and_mau_rules_none_out():
    assert assert_distribution(called("10C MAU_MAU QC MAU")) == 4 * 26
    assert assert_distribution(called("10C MAU_MAU QC MAU_MAU")) == 4 * 3


def test_mau_rules_a_jack_out_under_auto_calls():
    game = deal("10C JH", "QC QS", "7D 8D", top="KC", auto_calls=True).play("10C QC")
    assert assert_distribution(game) == 4 * 23


def test_cards_that_a_reshuffle_showed_to_be_held_are_never_in_the_stock():
    assert assert_distribution(after_a_reshuffle()) > 5


def test_weights_lean_the_deals_and_keep_every_constraint():
    weights = np.random.default_rng(0).uniform(0.5, 2.5, (2, 32))
    assert_distribution(called("10C MAU_MAU QC MAU"), weights)
    assert_distribution(after_a_reshuffle(), weights)


def test_the_order_of_the_stock_is_uniform():
    obs = np.tile(Game(seed=0).observe(0), (10_000, 1))
    stocks = Batch.from_observations(None, obs, seed=0).states()[:, STATE_FIELDS["stock"]]
    for depth in (0, 10, 20):
        counts = (stocks == 1 - depth / 32).sum(axis=0)
        assert np.count_nonzero(counts) == 26
        assert chisquare(counts[counts > 0]).pvalue > 0.001


def test_a_finished_match_is_refused():
    with pytest.raises(ValueError, match="match is over"):
        Game.from_observation(None, finish(Game(seed=0)).observe(0))


def test_a_call_that_no_deal_can_honour_is_refused():
    game = deal("8C 8D 8H 8S QS", "JC JD JH JS AD", top="KC").play("8C 8D 8H 8S MAU")
    obs = game.observe(1)
    obs[OBSERVATION_FIELDS["mau_mau"]] = obs[OBSERVATION_FIELDS["mau"]]
    obs[OBSERVATION_FIELDS["mau"]] = 0
    with pytest.raises(ValueError, match="calls"):
        Game.from_observation(game.rules, obs)


def test_the_error_names_the_row_and_the_cause():
    obs = np.tile(Game(seed=0).observe(0), (3, 1))
    obs[2, OBSERVATION_FIELDS["hand"]][ids("7C 7D 7H 7S 8C 8D")] = 1
    with pytest.raises(ValueError, match="observation 2: its cards do not add up"):
        Batch.from_observations(None, obs)
    for players, other in [(2, 3), (3, 2)]:
        with pytest.raises(ValueError, match=f"{players} players, and the rules say {other}"):
            Game.from_observation(Rules(other), Game(Rules(players), seed=0).observe(0))


@pytest.mark.parametrize(
    "vector", [[], 0.5, [0.0] * 3, *([fill] * OBSERVATION_SIZE for fill in (0, 1, -1, 2, np.nan))]
)
def test_what_is_no_observation_is_refused(vector):
    with pytest.raises(ValueError, match="bservation"):
        Game.from_observation(None, vector)
    with pytest.raises(ValueError, match="bservation"):
        Batch.from_observations(None, [vector])


@pytest.mark.parametrize(
    "weights", [np.ones((1, 32)), *(np.full((1, 1, 32), x) for x in (0, -1, np.inf, np.nan))]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        Batch.from_observations(None, [Game(seed=0).observe(0)], weights=weights)


def damaged(vector, donor, coin):
    vector = vector.copy()
    for _ in range(coin.integers(1, 4)):
        part = list(OBSERVATION_FIELDS.values())[coin.integers(len(OBSERVATION_FIELDS))]
        match coin.integers(4):
            case 0:
                vector[part] = donor[part]
            case 1:
                vector[part] = coin.permutation(vector[part])
            case 2:
                vector[coin.integers(part.start, part.stop)] = coin.integers(2)
            case 3:
                vector[coin.integers(part.start, part.stop)] = coin.integers(33) / 32
    return vector


@pytest.mark.parametrize("rules", [*HOUSE_RULES, *map(Rules.preset, ["prsi", "small"])])
def test_a_damaged_vector_is_refused_or_gives_a_playable_game(rules):
    coin, outcomes = np.random.default_rng(0), Counter()
    vectors = [vector for vector, _ in observations_of(rules, range(3))]
    for first, second in coin.integers(len(vectors), size=(2500, 2)):
        vector = damaged(vectors[first], vectors[second], coin)
        if np.array_equal(vector, vectors[first]):
            continue
        try:
            game = Game.from_observation(rules, vector, seed=0)
        except ValueError:
            outcomes["refused"] += 1
        else:
            outcomes["played"] += 1
            assert np.array_equal(game.observe(0), vector)
            assert_playable(game, 15)
    assert min(outcomes["refused"], outcomes["played"]) > 100


def test_an_environments_dict_is_told_from_an_observation():
    game = Game(seed=0)
    given = {"observation": game.observe(0), "action_mask": game.action_mask(0)}
    for read in (
        lambda: Game.from_observation(None, given),
        lambda: Batch.from_observations(None, [given]),
        lambda: view(None, given, given["action_mask"]),
    ):
        with pytest.raises(TypeError, match=r'give \["observation"\]'):
            read()


@pytest.mark.parametrize(("run_outs", "endgame"), [(0, 1), (1, 0)])
def test_an_endgame_that_the_run_outs_contradict_is_refused(run_outs, endgame):
    observation = Game(seed=0).observe(0)
    observation[[SPARE_INDICES["run_outs"], SPARE_INDICES["endgame"]]] = run_outs, endgame
    with pytest.raises(ValueError, match="no position that these rules can reach"):
        Game.from_observation(None, observation)
