"""Measure a language model like any bot. A local function stands in for the model."""

import re

from maumau_agents import TextAgent, evaluate


def stand_in(prompt: str) -> str:
    """Put a call to your own model here. This one reads the legal moves and takes the first."""
    moves = re.findall(r"^- (\w+)", prompt.partition("Legal moves:")[2], re.MULTILINE)
    wanted = [move for move in moves if move not in ("DRAW", "PASS")] or moves
    return f"I could choose {' or '.join(moves)}. Let me think.\nMove: {wanted[0]}"


agent = TextAgent(stand_in, retries=2, concurrency=8)

if __name__ == "__main__":
    (result,) = evaluate([agent], against=["greedy"], rules="prsi", matches=100)
    low, high = result.ci95
    print(f"Won {result.win_rate:.0%} of {result.matches} matches ({low:.0%} to {high:.0%}).")
    print(f"{agent.unusable_replies} of {agent.replies:,} replies could not be used.")
