"""Rewrite the tables of fields in environment.md from the code: python docs/update_fields.py"""

import re
from pathlib import Path

from maumau_env import OBSERVATION_SIZE, STATE_FIELDS, STATE_SIZE, fields, write_atomically

PAGE = Path(__file__).with_name("environment.md")


def table(group):
    lines = ["| field | slice | meaning |", "| --- | --- | --- |"]
    for field in group:
        part = STATE_FIELDS[field.name]
        lines.append(f"| `{field.name}` | `{part.start}:{part.stop}` | {field.meaning} |")
    return "\n".join(lines)


def updated(page):
    """The page with new text between each pair of markers."""
    for name, text in {
        "sizes": f"`OBSERVATION_SIZE` is {OBSERVATION_SIZE} and `STATE_SIZE` is {STATE_SIZE}.",
        "table": table(fields.TABLE),
        "memory": table(fields.MEMORY),
        "spare": table([fields.SPARE]),
        "hidden": table(fields.HIDDEN),
    }.items():
        before, _, after = re.split(f"(?s)(?<=<!-- {name} -->)(.*)(?=<!-- /{name} -->)", page)
        page = f"{before}\n{text}\n{after}"
    return page


if __name__ == "__main__":
    write_atomically(PAGE, updated(PAGE.read_text(encoding="utf-8")))
