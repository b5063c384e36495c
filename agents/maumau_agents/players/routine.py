"""Old names."""

from .player import CHOICE as CHOICE
from .player import routine_actions as routine_actions
