"""A seed fixes a match, in every release, and nothing else does."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

from maumau_env import STATE_FIELDS, Batch, Game, Rules, as_rules, maumau_v0, parse_rule
from refereed import careful, finish, hoarding, ids, names, play_out, table

PLAYTHROUGHS = sorted((Path(__file__).parents[1] / "data" / "playthroughs").glob("*.txt"))


def transcript(options, seed, actions):
    """A match as text, with every card that chance decides."""
    game = Game(as_rules("timed", **dict(parse_rule(*option) for option in options)), seed)
    lines = [" ".join(["rules", *map("=".join, options)]), f"seed {seed}", *new_deal(game)]
    for action in actions:
        rounds, pile = game.rounds_played, len(game.discard)
        if not lines[-1].startswith("moves") or len(lines[-1]) > 90:
            lines.append("moves")
        lines[-1] += f" {names([action])}"
        game.step(action)
        if game.rounds_played > rounds:
            lines.append(f"scores {game.scores}")
            lines += [f"winner {game.winner}"] if game.is_over else new_deal(game)
        elif len(game.discard) < pile:
            lines.append(f"reshuffled {names(game.stock)}".strip())
    return lines


def new_deal(game):
    hands = " / ".join(map(names, game.hands))
    top, stock = names(game.discard), names(game.stock)
    return ["", f"dealer {game.dealer}", f"hands {hands}", f"top {top}", f"stock {stock}"]


@pytest.mark.parametrize("path", PLAYTHROUGHS, ids=lambda path: path.stem)
def test_stored_playthroughs_never_change(path):
    lines = path.read_text().splitlines()
    options = [option.split("=") for option in lines[0].split()[1:]]
    moves = [line.removeprefix("moves") for line in lines if line.startswith("moves")]
    assert transcript(options, int(lines[1].split()[1]), ids(" ".join(moves))) == lines


def test_the_playthroughs_pin_reshuffles_too():
    assert sum("reshuffled" in path.read_text() for path in PLAYTHROUGHS) >= 3


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_first_dealer_is_uniform_and_depends_on_no_other_rule(players):
    rules, other = Rules(players), Rules(players, hand_size=2, start_card_acts=True)
    dealers = [Game(rules, seed).dealer for seed in range(1500)]
    assert chisquare(np.bincount(dealers, minlength=players)).pvalue > 0.001
    assert dealers[:100] == [Game(other, seed, deck=range(32)).dealer for seed in range(100)]


def deals(game, temper):
    dealt = {}
    for _ in play_out(game, 0, [temper]):
        dealt.setdefault(game.rounds_played, (game.dealer, game.hands, game.discard, game.stock))
    return list(dealt.values())


def test_a_deal_never_depends_on_earlier_play():
    rules = Rules(target_score=1000, max_round_turns=60)
    quick, slow = deals(Game(rules, 5), careful), deals(Game(rules, 5), hoarding)
    assert len(slow) >= 4
    assert quick[: len(slow)] == slow


def test_a_given_deck_replaces_only_the_first_deal():
    plain, given = deals(Game(seed=5), careful), deals(Game(seed=5, deck=range(32)), careful)
    assert plain[0] != given[0]
    assert plain[1:3] == given[1:3]


def test_the_deal_moves_one_seat_left_each_round():
    dealers = [deal[0] for deal in deals(Game(Rules(3, 400), seed=1, dealer=2), careful)]
    assert dealers[:5] == [2, 0, 1, 2, 0]


def test_shuffles_are_uniform_and_neighbouring_seeds_are_unrelated():
    stocks = Batch(seeds=np.arange(40_000, dtype=np.uint64)).states()[:, STATE_FIELDS["stock"]]
    order = np.argsort(-stocks, axis=1)[:, :21]
    by_place = [np.bincount(cards, minlength=32) for cards in order.T]
    assert min(chisquare(counts).pvalue for counts in by_place) > 0.001 / 21
    pairs = 32 * order[0::2, 0] + order[1::2, 0]
    assert chisquare(np.bincount(pairs, minlength=32 * 32)).pvalue > 0.001


def test_round_two_of_one_seed_is_not_round_one_of_another():
    stocks = [deal[3] for seed in range(30) for deal in deals(Game(seed=seed), careful)]
    assert len(set(map(tuple, stocks))) == len(stocks)


def test_no_seed_takes_one_from_the_system_and_tells_which():
    first, second = Game(), Game()
    assert first.seed != second.seed
    assert table(Game(seed=first.seed)) == table(first)


def test_no_global_random_state_is_read_or_changed():
    def generators():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = generators()
    finish(Game())
    Game.from_observation(None, Game(seed=1).observe(0))
    batch = Batch(num_games=8)
    batch.step(batch.random_actions())
    env = maumau_v0.env()
    env.reset(seed=1)
    env.reset()
    assert generators() == before
