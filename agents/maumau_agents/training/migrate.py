"""The versions of a run's folder, and how an older one is read with the meaning that it had.

1  Names built-in players without their version.
2  Adds the league and custom networks. Like 1, it was played under the ruling of `timed`.
3  Stores every rule, names its learner, leaves out what does not apply, and says what made it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maumau_env import OBSERVATION_VERSION, Rules

FORMAT_VERSION = 3

_BUILTIN = re.compile(r"(.+=)?(random|greedy|expert|champion|search|hoarder)(-v\d)?(@\d+)?")

# Each setting that only batch_ppo takes, at the value that asked nothing of it.
_BATCH_PPO: dict[str, Any] = {
    **dict.fromkeys(("network", "start_from"), ""),
    **dict.fromkeys(("belief_width", "openings", "magnet", "haste"), 0),
    "learn_share": 1,
    "optimiser": "adam",
}


def take_version(header: dict[str, Any]) -> int:
    """Remove the versions from a file's header, and return that of its format."""
    version, observations = header.pop("format_version"), header.pop("observation_version", 0)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format_version is {version!r}; this release reads {FORMAT_VERSION}")
    if observations != OBSERVATION_VERSION:
        raise ValueError(f"its observation_version is {observations!r}, not {OBSERVATION_VERSION}")
    return int(version)


def migrate_settings(saved: dict[str, Any]) -> dict[str, Any]:
    """The content of a settings.json of any version, as today's settings."""
    if (version := take_version(saved)) == FORMAT_VERSION:
        return saved
    values = _BATCH_PPO | saved
    values["rules"] = Rules.from_dict(saved["rules"])
    names = saved["opponent"] if isinstance(saved["opponent"], list) else [saved["opponent"]]
    values["opponent"] = [_versioned(name, version) for name in names]
    values["start_from"] = _versioned(values["start_from"], version)
    modes = {name.lower() for name in names} & {"self", "league"}
    if values["learner"] == "auto":
        beyond_sb3 = modes or len(names) > 1 or values["reward"] == "win"
        beyond_sb3 = beyond_sb3 or any(values[name] != _BATCH_PPO[name] for name in _BATCH_PPO)
        values["learner"] = "batch_ppo" if beyond_sb3 else "maskable_ppo"

    ignored = ["discount"] if values["learner"] == "batch_ppo" else ["reward", *_BATCH_PPO]
    if not modes:
        ignored.append("pool")
    if (not values["pool"] and len(names) == len(modes)) or not modes:
        ignored.append("pool_share")
    if "league" not in modes:
        ignored.append("attack_share")
    if values["start_from"]:
        ignored += ["width", "depth"]
    return {name: value for name, value in values.items() if name not in ignored}


def _versioned(name: str, version: int) -> str:
    """A bare name meant the newest player of its day, whose number is that of the format."""
    if not (found := _BUILTIN.fullmatch(name.strip().lower())) or "/" in name:
        return name
    label, player, suffix, effort = found.groups("")
    if not suffix and player not in ("random", "greedy"):
        suffix = "-v1" if player == "hoarder" else f"-v{version}"
    return f"{name.strip()[: len(label)]}builtin:{player}{suffix}{effort}"


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Whatever is wrong with the file's content is told with its name."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{file} cannot be used: it lacks {error}.") from None
    except UnicodeError:
        raise ValueError(f"{file} cannot be used: save it as UTF-8.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{file} cannot be used: {str(error).rstrip('.')}.") from None
