"""Games for the engine's tests: laid out by card names, and checked against the reference."""

import copy
import pickle
import random
from dataclasses import asdict, fields
from itertools import groupby

import pytest

from maumau_env import (
    DRAW,
    OBSERVATION_FIELDS,
    PASS,
    PRESETS,
    Game,
    Rules,
    action_name,
    event_name,
    parse_action,
    view,
)
from reference import JACK, RANKS, SEVEN, Reference, rank

SKIP_PENDING = OBSERVATION_FIELDS["spare"].start


def ids(text):
    return [parse_action(name) for name in text.split()]


def names(actions):
    return " ".join(map(action_name, actions))


class Refereed(Game):
    """A `Game` that must agree with the reference model after every step."""

    def __init__(self, rules, seed, dealer=None, deck=None):
        super().__init__(rules, seed, dealer, deck)
        self.model = Reference(rules, self.dealer if dealer is None else dealer, chance=self)
        self.compare()

    def step(self, action):
        super().step(action)
        self.model.step(action)
        self.compare()

    def play(self, moves):
        for action in ids(moves):
            self.step(action)
        return self

    def sees(self, seat):
        return view(self.rules, self.observe(seat), self.action_mask(seat))

    @property
    def choices(self):
        """Who is to move, and the names of the legal actions."""
        return self.current_player, names(self.legal_actions())

    # The model takes its shuffles from the game, which is one step ahead of it.

    def deck(self, round_number):
        if round_number == 0 and self.given_deck:
            return self.given_deck
        left = self.dealer + 1
        dealt = zip(*self.hands[left:], *self.hands[:left], strict=True)
        return [card for lap in dealt for card in lap] + self.discard + self.stock

    def shuffle(self, cards):
        stock = self.stock
        if self.rounds_played > self.model.rounds_played:
            stock = [card for card in cards if all(card not in h for h in self.last_round.hands)]
            stock = self.stock if self.is_over else stock
        return [card for card in cards if card not in stock] + stock

    def compare(self):
        model = self.model
        assert self.legal_actions() == model.legal
        assert self.hands == [sorted(hand) for hand in model.hands]
        assert (self.stock, self.discard) == (model.stock, model.discard)
        assert (self.dealer, self.scores, self.winner) == (model.dealer, model.scores, model.winner)
        assert self.is_over == (model.winner is not None)
        assert self.is_over or self.current_player == model.mover
        assert self.rounds_played == model.rounds_played
        if model.turn <= 1 or self.is_over:
            assert (self.last_round and asdict(self.last_round)) == model.last_round
            for reward, paid in model.rewards.items():
                assert self.round_rewards(reward).tolist() == pytest.approx(paid)
        for seat in model.seats:
            seen, expected = self.sees(seat), known_to(model, seat)
            assert {name: getattr(seen, name) for name in expected} == expected
            pending = model.facing_skip and model.phase == "turn"
            assert self.observe(seat)[SKIP_PENDING] == pending
        seat = len(self.history) % len(model.seats)
        told = model.recalls[seat][-RECALLED:]
        assert_same_events(self.recall(seat, RECALLED), told, whole=len(told) < RECALLED)


RECALLED = 8


def assert_same_events(events, told, whole=True):
    """The model does not learn in which order a reshuffle gave out the cards of one draw."""

    def words(event):
        if event == "reshuffle":
            return event
        place, verb, what = event
        return f"seat +{place} {verb} {'a card' if what is None else action_name(what)}"

    def runs(lines):
        grouped = [sorted(run) if own else list(run) for own, run in groupby(lines, is_own_card)]
        return grouped if whole else grouped[1:]

    def is_own_card(line):
        return line.startswith("seat +0 gets")

    events = events.tolist()
    padding = len(events) - len(told)
    assert events[:padding] == [0] * padding
    assert runs(map(event_name, events[padding:])) == runs(map(words, told))


def known_to(model, seat):
    """What `view` must show that seat."""
    chairs = [(seat + place) % len(model.seats) for place in model.seats]
    to_move = seat == model.mover
    return {
        "phase": model.phase,
        "legal_actions": tuple(model.legal) if to_move else (),
        "hand": tuple(sorted(model.hands[seat])),
        "drawn_card": model.drawn if to_move else None,
        "top_card": model.discard[-1],
        "suit": model.suit,
        "debt": model.debt,
        "discard": tuple(sorted(model.discard)),
        "stock_size": len(model.stock),
        "hand_sizes": tuple(len(model.hands[chair]) for chair in chairs),
        "scores": tuple(model.scores[chair] for chair in chairs),
        "calls": tuple(model.calls[chair] for chair in chairs),
        "mover": None if model.mover is None else chairs.index(model.mover),
        "turn_owner": None if model.owner is None else chairs.index(model.owner),
        "dealer": chairs.index(model.dealer),
        "direction": model.direction,
        "turn": model.turn,
        "run_outs": min(model.run_outs, model.rules.free_stocks or 0),
        "endgame": model.endgame,
        "redeals": model.redeals,
    }


def deck_of(*hands, top, stock="", cards=range(32)):
    """A deck for the last seat to deal. The cards not named follow `stock`, lowest id first."""
    named = [card for lap in zip(*map(ids, hands), strict=True) for card in lap]
    named += ids(f"{top} {stock}")
    return named + [card for card in cards if card not in named]


def deal(*hands, top, stock="", seed=0, **options):
    """A game with these hands, in which seat 0 sits on the dealer's left."""
    rules = Rules(num_players=len(hands), hand_size=len(ids(hands[0])), **options)
    return Refereed(
        rules, seed, len(hands) - 1, deck_of(*hands, top=top, stock=stock, cards=rules.cards)
    )


# Uniform play seldom empties the stock or ends a round, so each seat gets a temper.


def wild(legal, coin):
    return coin.choice(legal)


def hoarding(legal, coin):
    idle = [action for action in legal if action in (DRAW, PASS)]
    return coin.choice(idle if idle and coin.random() < 0.9 else legal)


def hasty(legal, coin):
    """Plays what it can, sevens first and Jacks last; forgets half of its calls and catches."""
    cards = [action for action in legal if action < 32]
    sevens = [card for card in cards if rank(card) == SEVEN]
    return coin.choice(sevens or [card for card in cards if rank(card) != JACK] or cards or legal)


def careful(legal, coin):
    """Plays what it can, and makes the right call and every catch."""
    return legal[-1] if legal[-1] > PASS else hasty(legal, coin)


def play_out(game, seed, tempers=(wild, hoarding, hasty, careful)):
    """Play the match, yielding before each step the action about to be taken."""
    coin = random.Random(seed)
    players = [coin.choice(tempers) for _ in range(game.rules.num_players)]
    while not game.is_over:
        action = players[game.current_player](game.legal_actions(), coin)
        yield action
        game.step(action)


def finish(game, seed=0, **how):
    for _ in play_out(game, seed, **how):
        pass
    return game


def table(game):
    """All that lies on the table, for comparing two games."""
    return game.hands, game.stock, game.discard, game.scores, game.dealer, game.legal_actions()


# Between them, these use every option and every number of players.
HOUSE_RULES = [
    Rules(),
    Rules(num_players=3, auto_calls=True, jack_on_jack=False, start_card_acts=True, hand_size=3),
    Rules(num_players=4, play_after_debt=True, jack_finish_doubles=True, hand_size=7),
    Rules(
        3, stack_sevens=False, nine_reverses=False, max_round_turns=23, hand_size=2, max_redeals=2
    ),
]
each_house = pytest.mark.parametrize(
    "rules", HOUSE_RULES, ids=["standard", "auto-calls", "crowded", "short"]
)


def random_rules(coin):
    """Any combination of all fields that makes a game, with short matches."""
    switches = [field.name for field in fields(Rules) if isinstance(field.default, bool)]
    while True:
        wild, skip, again = coin.sample([*RANKS, None, None], 3)
        try:
            return Rules(
                num_players=coin.randint(2, 4),
                target_score=coin.choice([1, 80, 150]),
                hand_size=coin.randint(2, 7),
                max_round_turns=coin.choice([1, 2, 15, 60, 60, 90]),
                free_stocks=coin.choice([None, 1, 1, 2, 3, 100]),
                max_redeals=coin.choice([0, 0, 1, 3]),
                wild_rank=wild,
                skip_rank=skip,
                again_rank=again,
                seven_draws=coin.randint(0, 3),
                card_points=[coin.randint(1, 16) for _ in RANKS],
                num_suits=coin.choice([2, 3, 4, 4]),
                ranks=coin.sample(RANKS, coin.choice([2, 3, 4, 6, 8, 8])),
                **{name: coin.random() < 0.5 for name in switches},
            )
        except ValueError:
            pass


def some_rules(count, seed=0):
    """The presets, and that many random tables."""
    coin = random.Random(seed)
    return [*PRESETS.values(), *(random_rules(coin) for _ in range(count))]


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def from_shared_memory(thing):
    """As Ray passes objects: the arrays are read-only views of bytes that all readers share."""
    buffers = []
    head = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(head, buffers=[buffer.raw().toreadonly() for buffer in buffers])


each_clone = pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, pickled, from_shared_memory]
)
