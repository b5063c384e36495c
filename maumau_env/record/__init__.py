"""Saved matches: `match` holds one, `text` is its format, `arrays` makes training data of many."""

from .match import Record, load_records, records_to_arrays, save_records

__all__ = ["Record", "load_records", "records_to_arrays", "save_records"]
