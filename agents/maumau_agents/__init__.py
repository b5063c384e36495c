"""Players for Mau Mau, and the means to train and measure them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from .analysis.bot_review import review_bot
    from .analysis.exact import Exploitability, exploitability
    from .analysis.feedback import write_feedback
    from .analysis.review import review
    from .comparison import compare
    from .datasets import write_dataset
    from .evaluation import BotError, evaluate, tournament
    from .players.bots import DEFER
    from .players.loading import make_agent
    from .players.own.player import load_network
    from .players.protocol import Agent
    from .players.text_agent import TextAgent
    from .playing import CALLER, PlayLoop
    from .single_seat import make_vec_env
    from .training.exploit import exploit
    from .training.run import train
    from .training.settings import TrainSettings
    from .training.several_seeds import train_seeds

# Each public name loads its module on first use, so `maumau --help` waits for no compiler.
_HOMES = {
    "CALLER": "playing",
    "PlayLoop": "playing",
    "DEFER": "players.bots",
    "Agent": "players.protocol",
    "BotError": "evaluation",
    "TextAgent": "players.text_agent",
    "Exploitability": "analysis.exact",
    "exploitability": "analysis.exact",
    "TrainSettings": "training.settings",
    "compare": "comparison",
    "evaluate": "evaluation",
    "exploit": "training.exploit",
    "load_network": "players.own.player",
    "make_agent": "players.loading",
    "make_vec_env": "single_seat",
    "review": "analysis.review",
    "review_bot": "analysis.bot_review",
    "tournament": "evaluation",
    "train": "training.run",
    "train_seeds": "training.several_seeds",
    "write_dataset": "datasets",
    "write_feedback": "analysis.feedback",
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
    entry_point=f"{__name__}.single_seat.env:SingleSeatEnv",
    vector_entry_point=f"{__name__}.single_seat.vector:MauMauVectorEnv",
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
