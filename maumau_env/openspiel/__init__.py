"""Mau Mau for OpenSpiel. Importing this registers the game `maumau`.

shell      the game, its parameters and its states, as OpenSpiel wants them
observer   information states and observations, as strings and tensors
history    a match so far, with what each seat has seen of it
"""

import sys

try:
    import pyspiel
except ModuleNotFoundError as error:
    raise ImportError(
        "maumau_env.openspiel needs open_spiel. Install the 'openspiel' extra: "
        'pip install ".[openspiel]" in the maumau folder.'
    ) from error

from . import history
from .shell import GAME_TYPE, MauMauGame, MauMauState

__all__ = ["MauMauGame", "MauMauState"]

pyspiel.register_game(GAME_TYPE, MauMauGame)
sys.modules[f"{__name__}.moment"] = history  # Where the states that 0.1 serialized look for it.
