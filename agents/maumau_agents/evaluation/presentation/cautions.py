"""What a reader must know before trusting the tables."""

from collections.abc import Sequence

from ..playing.schedule import Setup
from ..statistics.figures import Result


def circles(found: Sequence[Sequence[str]]) -> list[str]:
    return [
        f"The results go round in a circle: {one} beats {', which beats '.join([*others, one])}. "
        "One rating cannot show that, so read the cross table."
        for one, *others in found
    ]


def missed_calls(results: Sequence[Result], setup: Setup) -> list[str]:
    silent = [result.agent for result in results if result.missed_calls]
    silent += [result.opponent for result in results if result.opponent_missed_calls]
    coin_flippers = {agent.name for agent in setup.agents if agent.full_name == "random"}
    names = [name for name in dict.fromkeys(silent) if name not in coin_flippers]
    missed = (
        f"{', '.join(names)} missed calls. With one card left, say MAU, or MAU_MAU for a Jack. "
        "A player who does not is caught, and one who never does loses every match."
    )
    return [missed] * bool(names)
