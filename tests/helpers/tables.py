"""Matches for a person to take up."""

from pathlib import Path

from maumau_env import Record, Rules, parse_action

SEED = 9876543210123
RELEASED_MATCH = Path(__file__).parents[1] / "data" / "table-v1.maumau"  # Unfinished.

# It hangs, fails or draws, as the file `mood` says when it is asked.
MOODY_BOT = """
import pathlib, time

def play(view):
    while pathlib.Path("mood").read_text() == "hang":
        pathlib.Path("hanging").touch()
        time.sleep(0.05)
    if pathlib.Path("mood").read_text() == "fail":
        raise SystemExit(f"I hold {view.hand}")
    return max(view.legal_actions)
"""


def staged(mine, theirs="", rest="10H", path="start", moves="", players=None, seed=SEED, **rules):
    """The person moves first. `rest` is the turned-up card, and then the top of the stock."""
    mine, theirs, rest, moves = (
        [*map(parse_action, x.split())] for x in (mine, theirs, rest, moves)
    )
    rules = Rules(hand_size=len(mine), **rules)
    others = [card for card in rules.cards if card not in (*mine, *theirs, *rest)]
    theirs += [others.pop(0) for _ in mine[len(theirs) :]]
    deck = [card for pair in zip(mine, theirs, strict=True) for card in pair] + rest + others
    return Record(rules, seed, moves, 1, deck, players).save(path)


def won(path, opponent="greedy", **rules):
    """A finished match, in which the person had two choices."""
    players, rules = ["you", opponent], {"target_score": 1, "auto_calls": True} | rules
    return staged("8H 9H", path=path, moves="8H 9H", players=players, **rules)
