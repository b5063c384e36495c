"""A sheet as CSV, with its figures unrounded."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from .._util.text import printable
from .tables import Sheet

_FORMULA_OR_NUMBER = re.compile(r"\s*([=+\-@].*|[\d.,:/%eE\s-]*\d[%\s]*|(?i:true|false))")


def to_csv(sheet: Sheet) -> str:
    """The columns are named by their keys. An interval takes two, ending in `_low` and `_high`."""
    keys = dict.fromkeys(column.key for column in sheet.columns)
    rows = [
        dict(cell for k in keys if k in row for cell in _cells(k, row[k])) for row in sheet.rows
    ]
    header = dict.fromkeys(name for row in rows for name in row) or keys
    text = io.StringIO()
    writer = csv.DictWriter(text, list(header), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    text.write(",".join(header) + "\n")
    writer.writerows(rows)
    # Without this mark, Excel takes the bytes for a local code page.
    return "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()


def _cells(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, str):
        yield key, "'" * bool(_FORMULA_OR_NUMBER.fullmatch(shown := printable(value))) + shown
    elif isinstance(value, tuple | list):
        ends = ("low", "high") if key.endswith("ci95") else range(len(value))
        for end, part in zip(ends, value, strict=True):
            yield from _cells(f"{key}_{end}", part)
    else:
        yield key, value
