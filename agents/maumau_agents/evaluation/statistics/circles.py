"""Results that go round in a circle: A beats B, B beats C, and C beats A."""

from collections import deque
from collections.abc import Sequence
from statistics import NormalDist

from .figures import Result
from .intervals import Z

# Among equal agents, each may seem to beat this many others by luck. Then hardly a circle closes.
LUCKY_WINS = 0.2


def circles_in(results: Sequence[Result]) -> list[tuple[str, ...]]:
    """Each agent of one clearly beats the next, and the last the first.

    Every agent that is part of a circle is in one of these, and they are as short as can be.
    """
    beaten = _clearly_beaten(results)
    circles: list[tuple[str, ...]] = []
    for circle in sorted(filter(None, (_shortest(agent, beaten) for agent in beaten)), key=len):
        if not any(circle[0] in known for known in circles):
            circles.append(circle)
    return circles


def _clearly_beaten(results: Sequence[Result]) -> dict[str, list[str]]:
    """Where two met, the interval of the one lies above that of the other."""
    by_pair = {(result.agent, result.opponent): result for result in results}
    beaten: dict[str, list[str]] = {result.agent: [] for result in results}
    for (agent, opponent), ours in by_pair.items():
        theirs = by_pair[opponent, agent]
        doubt = ours.win_rate - ours.ci95[0] + theirs.ci95[1] - theirs.win_rate
        widening = max(1, -NormalDist().inv_cdf(LUCKY_WINS / len(beaten)) / Z)
        if ours.win_rate - theirs.win_rate > widening * max(doubt, 0):
            beaten[agent].append(opponent)
    return beaten


def _shortest(start: str, beaten: dict[str, list[str]]) -> tuple[str, ...]:
    paths: deque[tuple[str, ...]] = deque([(start,)])
    reached = {start}
    while paths:
        path = paths.popleft()
        if start in beaten[path[-1]]:
            return path
        paths.extend((*path, agent) for agent in beaten[path[-1]] if agent not in reached)
        reached.update(beaten[path[-1]])
    return ()
