"""Reads what the browser table sent, for cards that seat 0 could not see."""

import json
import re

from maumau_env import action_name

CARD = re.compile(r"\b(?:[789JQKA]|10)[CDHS]\b")


def in_sight(record):
    """For each number of moves: the cards that seat 0 sees, and those laid open by that move."""
    game, sights = record.game(0), []
    for action in (None, *record.moves):
        rounds, pile, counted = game.rounds_played, game.discard, []
        if action is not None:
            game.step(action)
        if game.rounds_played > rounds:
            ended = game.last_round
            counted = [*pile, ended.last_card, *(card for hand in ended.hands for card in hand)]
        seen = [*game.hands[0], *game.discard]
        sights.append(({*map(action_name, seen)}, {*map(action_name, counted)}))
    return sights


def leaks(record, responses):
    """What these responses, each a text, give away. They are in the order of their coming."""
    sights, found, move = in_sight(record), set(), 0
    for text in responses:
        told = json.loads(text)
        for scene in told.pop("scenes", []):
            seen, counted = sights[scene["move"]]
            found |= {*CARD.findall(json.dumps(scene))} - (counted if scene["result"] else seen)
        move = told.get("move", move)
        found |= {*CARD.findall(json.dumps(told))} - sights[move][0]
        found |= {"the seed"} if str(record.seed) in text else set()
    return found
