"""Data sets for offline learning, as Parquet shards with a card.

`matches` plays a shard's matches, `columns` makes rows of them, and `writing` keeps the folder.
"""

from .writing import write_dataset

__all__ = ["write_dataset"]
