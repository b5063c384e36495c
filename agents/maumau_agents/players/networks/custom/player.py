"""Old names, until training has followed."""

from ..policy import PolicyPlayer as player_of  # noqa: F401
