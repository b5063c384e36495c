"""The one loop that seats agents at a `Batch`, and plays on to its caller's next real choice."""

from maumau_env import CALLER

from .loop import PlayLoop, history_needed, records_of

__all__ = ["CALLER", "PlayLoop", "history_needed", "records_of"]
