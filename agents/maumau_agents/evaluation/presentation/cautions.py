"""What a reader must know before trusting the tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...reporting.formats import percent
from ..playing.failures import Failure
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


def unusable_replies(results: Sequence[Result]) -> list[str]:
    """As shares, since with more seats a match is among the results of each opponent."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for each in results:
        totals[each.agent].update(
            replies=each.replies,
            bad=each.unusable_replies,
            lost=each.fallbacks,
            choices=each.decisions,
        )
    return [
        f"{agent} named no legal move in {percent(total['bad'] / max(total['replies'], 1))} of "
        f"its replies, and {percent(total['lost'] / max(total['choices'], 1))} of its choices were "
        "made at random."
        for agent, total in totals.items()
        if total["bad"]
    ]


def unfamiliar_rules(setup: Setup) -> list[str]:
    return [
        f"{agent.name} was not trained for these rules ({', '.join(agent.unfamiliar_rules)})."
        for agent in setup.agents
        if agent.unfamiliar_rules
    ]


def forfeits(failures: Sequence[Failure]) -> dict[str, str]:
    """Each agent's together, with where it first happened."""
    order = list(dict.fromkeys(failure.agent for failure in failures))
    return {
        f"Forfeit: {each.agent} {each.reason} That cost it {each.count:,} "
        f"{'match' if each.count == 1 else 'matches'}.": f"The first: {each.position}"
        for each in sorted(failures, key=lambda failure: order.index(failure.agent))
    }
