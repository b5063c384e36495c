"""Figures as text."""

import math
from collections.abc import Callable, Sequence


def percent(share: float) -> str:
    """With enough digits that only none reads as 0% and only all as 100%."""
    rest = min(share, 1 - share)
    return f"{share:.{max(1, -math.floor(math.log10(200 * rest))) if rest > 0 else 1}%}"


def points(difference: float) -> str:
    return f"{100 * difference:+.2f}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.{2 if seconds < 10 * size else 0}f} {unit}"


def span(show: Callable[[float], str]) -> Callable[[Sequence[float]], str]:
    return lambda ends: " to ".join(map(show, ends))
