"""Users' text: the names of seats, and anything made safe to print."""

from collections.abc import Iterable
from itertools import islice


def as_names(players: Iterable[str], count: int) -> tuple[str, ...]:
    if isinstance(players, str) or not isinstance(players, Iterable):
        raise TypeError(f"players must list one name per seat, not be {players!r}.")
    names = tuple(islice(players, count + 1))
    if len(names) != count:
        raise ValueError(f"players must list {count} names, one per seat.")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"Each of players must be a string, not {name!r}.")
    return names


def default_name(seat: int) -> str:
    """As PettingZoo's agents are called."""
    return f"player_{seat}"


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def plural(number: int, noun: str) -> str:
    """Such as `1 card` and `2,000 turns`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
