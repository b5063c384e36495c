"""Argument checks. Whatever reaches compiled code has passed one of these."""

import operator
import secrets
from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_SEED = 2**64 - 1

Reward = Literal["win", "points"]


def as_int(name: str, value: Any) -> int:
    """`value` as a plain int. Any integer type will do, but no bool and no float."""
    if not isinstance(value, bool | np.bool_):
        try:
            return operator.index(value)
        except TypeError:
            pass
    raise TypeError(f"{name} must be an integer, not {value!r}.")


def in_range(name: str, value: Any, low: int, high: int) -> int:
    """`value` as a plain int from `low` to `high`. Anything else raises an error with `name`.

    Examples:
        >>> in_range("seats", 3, 2, 4)
        3
    """
    number = as_int(name, value)
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {number:,}.")
    return number


def as_index(name: str, value: Any, size: int) -> int:
    index = as_int(name, value)
    if not 0 <= index < size:
        raise IndexError(f"{name} must be from 0 to {size - 1:,}, not {index:,}.")
    return index


def as_seed(seed: Any) -> int:
    """A checked seed; for `None`, a new one from the operating system.

    Examples:
        >>> as_seed(7)
        7
    """
    if seed is None:
        return secrets.randbits(64)
    number = as_int("seed", seed)
    if not 0 <= number <= MAX_SEED:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, not {number}.")
    return number


def as_seeds(seeds: Any) -> NDArray[np.uint64]:
    if isinstance(seeds, np.ndarray) and seeds.dtype == np.uint64 and seeds.ndim == 1:
        return seeds.copy()
    # One by one, since NumPy turns a list with both small and huge integers into floats.
    return np.array([as_seed(seed) for seed in seeds], np.uint64)


def as_reward(reward: Any) -> Reward:
    known: tuple[Reward, ...] = get_args(Reward)
    if not isinstance(reward, str) or reward not in known:
        raise ValueError(f"reward must be 'win' or 'points', not {reward!r}.")
    return known[known.index(reward)]


def as_ints(name: str, values: ArrayLike, length: int | None = None) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must be integers, not {array.dtype}.")
    if array.ndim != 1 or length not in (None, len(array)):
        wanted = "be a vector" if length is None else f"have shape ({length},)"
        raise ValueError(f"{name} must {wanted}, not shape {array.shape}.")
    return plain(array.astype(np.int64, copy=False))


def as_observations(values: ArrayLike) -> NDArray[np.float32]:
    """One observation or many as floats, of any shape."""
    first = values[0] if isinstance(values, list | tuple) and values else values
    if isinstance(first, Mapping):
        raise TypeError(
            'An observation is a vector. Of an environment\'s dict, give ["observation"].'
        )
    return np.asarray(values, np.float32)


def as_indices(
    name: str, values: ArrayLike, size: int, length: int | None = None
) -> NDArray[np.int64]:
    indices = as_ints(name, values, length)
    if len(indices):
        as_index(name, indices.min(), size)
        as_index(name, indices.max(), size)
    return indices


def as_flags(name: str, values: ArrayLike, length: int) -> NDArray[np.bool_]:
    array = np.asarray(values)
    if array.dtype != np.bool_:
        raise TypeError(f"{name} must hold one bool per game, not {array.dtype}.")
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), not {array.shape}.")
    return plain(array)


def plain(array: NDArray[Any]) -> NDArray[Any]:
    """Contiguous, aligned and writable, since each other kind would need a compile of its own."""
    return array if array.flags.carray else array.copy()


def writable(parts: tuple[Any, ...]) -> list[Any]:
    """A pickle may lend its arrays read-only, as one in shared memory does."""
    return [plain(part) if isinstance(part, np.ndarray) else part for part in parts]
