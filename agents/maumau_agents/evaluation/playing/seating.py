"""Who meets whom in a tournament. Every agent gets as many tables as every other."""

from collections import Counter
from itertools import combinations, permutations

MOST_FOR_EVERY_GROUP = 7


def seat_orders(agents: int, seats: int) -> list[tuple[int, ...]]:
    """The tables: each group in every order round the table, since neighbours matter."""
    return [
        (first, *order)
        for first, *others in groups(agents, seats)
        for order in permutations(others)
    ]


def groups(agents: int, seats: int) -> list[tuple[int, ...]]:
    """The agents that play together, in ascending order. Every two agents meet somewhere."""
    everyone = range(agents)
    if agents < seats:
        doubled = combinations(everyone, seats - agents)
        return [tuple(sorted((*everyone, *again))) for again in doubled]
    if seats == 2 or agents <= MOST_FOR_EVERY_GROUP:
        return list(combinations(everyone, seats))
    # Every group would be far too many. So a few patterns go round a circle of the agents.
    turned = (
        tuple(sorted((place + turn) % agents for place in pattern))
        for pattern in _patterns(agents, seats)
        for turn in everyone
    )
    return list(dict.fromkeys(turned))


def _patterns(agents: int, seats: int) -> list[list[int]]:
    """Places on the circle, such that each distance occurs, and all about equally often."""
    used: Counter[int] = Counter()
    patterns = []

    def distances(place: int, pattern: list[int]) -> Counter[int]:
        return Counter(sign * (place - other) % agents for other in pattern for sign in (1, -1))

    def crowding(place: int, pattern: list[int]) -> int:
        return sum(count**2 for count in (used + distances(place, pattern)).values())

    while len(used) < agents - 1:
        pattern = [0]
        while len(pattern) < seats:
            _, place = min((crowding(at, pattern), at) for at in range(agents) if at not in pattern)
            used.update(distances(place, pattern))
            pattern.append(place)
        patterns.append(pattern)
    return patterns
