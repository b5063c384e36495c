"""Saved matches. `match` holds one, and `arrays` makes training data of many.

The format has two parts: `header` is a record's start, and `text` its moves and the file around it.
"""

from .match import Record, iter_records, load_records, records_to_arrays, save_records

__all__ = ["Record", "iter_records", "load_records", "records_to_arrays", "save_records"]
