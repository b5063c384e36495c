"""Players for Mau Mau, and the means to train and measure them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from maumau_env import CALLER

    from .analysis.exact import Exploitability, exploitability
    from .analysis.review.bot import review_bot
    from .analysis.review.feedback import write_feedback
    from .analysis.review.match import review
    from .comparison import compare
    from .datasets import write_dataset
    from .envs import make_vec_env
    from .evaluation import BotError, evaluate, tournament
    from .play_loop import PlayLoop
    from .players.adapters import DEFER
    from .players.agent import Agent
    from .players.llm import TextAgent
    from .players.loading.factory import make_agent
    from .players.networks.custom.player import load_network
    from .training.exploit import exploit
    from .training.multi_seed import train_seeds
    from .training.run import train
    from .training.settings import TrainSettings

# Each public name loads its module on first use, so `maumau --help` waits for no compiler.
_HOMES = {
    "CALLER": "play_loop",
    "PlayLoop": "play_loop",
    "DEFER": "players.adapters",
    "Agent": "players.agent",
    "BotError": "evaluation",
    "TextAgent": "players.llm",
    "Exploitability": "analysis.exact",
    "exploitability": "analysis.exact",
    "TrainSettings": "training.settings",
    "compare": "comparison",
    "evaluate": "evaluation",
    "exploit": "training.exploit",
    "load_network": "players.networks.custom.player",
    "make_agent": "players.loading.factory",
    "make_vec_env": "envs",
    "review": "analysis.review.match",
    "review_bot": "analysis.review.bot",
    "tournament": "evaluation",
    "train": "training.run",
    "train_seeds": "training.multi_seed",
    "write_dataset": "datasets",
    "write_feedback": "analysis.review.feedback",
}

__all__ = [
    "CALLER",
    "DEFER",
    "Agent",
    "BotError",
    "Exploitability",
    "PlayLoop",
    "TextAgent",
    "TrainSettings",
    "compare",
    "evaluate",
    "exploit",
    "exploitability",
    "load_network",
    "make_agent",
    "make_vec_env",
    "review",
    "review_bot",
    "tournament",
    "train",
    "train_seeds",
    "write_dataset",
    "write_feedback",
]

gymnasium.register(
    "MauMau-v0",
    entry_point=f"{__name__}.envs.env:SingleSeatEnv",
    vector_entry_point=f"{__name__}.envs.vector:MauMauVectorEnv",
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
