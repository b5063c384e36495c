"""A seeded match, told as the actions and cards that a caller who plays chance would name."""

import random

from maumau_env import Game, event_name, parse_action
from refereed import careful, hasty, hoarding, wild


def mirrored(rules, seed, max_steps=150):
    """After the deal and after each action: the game, and the choices that led there."""
    coin, game = random.Random(seed), Game(rules, seed, dealer=rules.num_players - 1)
    tempers = [coin.choice([wild, hoarding, hasty, careful]) for _ in range(rules.num_players)]
    yield game, dealt(game)
    while not game.is_over and len(game.history) < max_steps:
        before, stock, rounds = game.hands, game.stock, game.rounds_played
        game.step(action := tempers[game.current_player](game.legal_actions(), coin))
        renewed = game.rounds_played > rounds and not game.is_over
        cards = []
        for seat, hand in enumerate(game.last_round.hands if renewed else game.hands):
            if new := set(hand) - set(before[seat]):
                order = [*stock, *new] if renewed else own_cards(game, seat)[-len(new) :]
                cards = sorted(new, key=order.index)
        yield game, [action, *cards, *(dealt(game) if renewed else [])]


def dealt(game):
    first = game.dealer + 1
    hands = game.hands[first:] + game.hands[:first]
    return [*(card for cards in zip(*hands, strict=True) for card in cards), game.discard[0]]


def own_cards(game, seat):
    names = map(event_name, game.recall(seat, 40).tolist())
    return [parse_action(name.split()[-1]) for name in names if name.startswith("seat +0 gets")]
