"""Rewrite the manual's tables that are made from the code, or from docs/figures.json."""

import json
import re
from pathlib import Path

from maumau_agents import benchmark
from maumau_agents.benchmarking import suite
from maumau_agents.training.tasks import TASKS
from maumau_env import (
    NUM_EVENTS,
    OBSERVATION_SIZE,
    PRESETS,
    RULE_FIELDS,
    STATE_FIELDS,
    STATE_SIZE,
    event_name,
    events,
    format_rule,
    write_atomically,
)
from maumau_env import observation as fields

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIGURES = json.loads((ROOT / "docs" / "figures.json").read_bytes())


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def field_table(group):
    parts = [(field, STATE_FIELDS[field.name]) for field in group]
    rows = [(f"`{f.name}`", f"`{part.start}:{part.stop}`", f.meaning) for f, part in parts]
    return table(["field", "slice", "meaning"], rows)


def spare_table():
    indices = fields.SPARE_INDICES
    rows = [(f"`{name}`", str(indices[name]), meaning) for name, _, meaning in fields.SPARE_VALUES]
    return table(["name", "index", "meaning"], rows)


def event_table():
    rows, first = [], 0
    for name, size, meaning in events.KINDS:
        ids = f"{first} to {first + size - 1}" if size > 1 else str(first)
        rows.append((name, ids, meaning, f"`{event_name(first)}`"))
        first += size
    head = ["kind", "ids", "what is added to the first id, and meaning", "the first one's name"]
    return f"`NUM_EVENTS` is {NUM_EVENTS}.\n\n{table(head, rows)}"


def preset_table():
    def cell(rules, field):
        text = format_rule(getattr(rules, field))
        return f"**{text}**" if field in rules.changes() else text

    tables = PRESETS.values()
    changed = [field for field in RULE_FIELDS if any(field in rules.changes() for rules in tables)]
    rows = [(f"`{field}`", *(cell(rules, field) for rules in tables)) for field in changed]
    return table(["field", *(f"`{name}`" for name in PRESETS)], rows)


def figure(command, method, header, rows):
    return f"{table(header, rows)}\n\n{method} From `{command}`."


def headline():
    """The newest players against `greedy`, for the README."""
    ladder = {name: cells for name, *cells in FIGURES["ladder"]["rows"]}
    champion, search = (FIGURES[name]["rows"][0][1] for name in ("champion", "search"))
    rows = [
        ["`expert-v2`", *ladder["`expert-v2`"]],
        ["`champion-v3`", champion, *ladder["`champion-v1`"][1:]],  # The same networks.
        ["`search-v3`", search, "", ""],
    ]
    method = "With 95% intervals. A cell is 10,000 or 12,000 matches, and 1,000 for `search-v3`."
    return f"{table(FIGURES['ladder']['header'], rows)}\n\n{method}"


def as_markdown(shown):
    rows = [[column.text(row) for column in shown.columns] for row in shown.rows]
    return f"{table([column.title for column in shown.columns], rows)}\n\n{shown.note}"


def baselines():
    """From the data that the package ships."""
    parts = []
    for task in TASKS.values():
        result = benchmark(task=task.name)
        parts += [f"### {task.name}", *map(as_markdown, result.report().tables)]
        if not any(lead.clear for lead in result.differences):
            parts.append("**This task does not tell its baselines apart.**")
        rows = [
            (name, repeated_by(task, name, method), method["machine"])
            for name, method in suite.stored(task)["methods"].items()
        ]
        parts.append(table(["baseline", "as tuned", "trained on"], rows))
    return "\n\n".join(parts)


def repeated_by(task, name, method):
    if not method["trials"]:
        return "untuned"
    flags = " ".join(f"--{key.replace('_', '-')} {to}" for key, to in method["settings"].items())
    return f"`maumau train --task {task.name} --config {name} {flags} --seeds 5 --out DIR`"


def updated(page):
    """The page with new text between each pair of markers."""
    texts = {
        "headline": headline(),
        **{name: figure(**stored) for name, stored in FIGURES.items()},
        "sizes": f"`OBSERVATION_SIZE` is {OBSERVATION_SIZE} and `STATE_SIZE` is {STATE_SIZE}.",
        "table": field_table(fields.TABLE),
        "memory": field_table(fields.MEMORY),
        "spare": field_table([fields.SPARE]),
        "spare_values": spare_table(),
        "hidden": field_table(fields.HIDDEN),
        "events": event_table(),
        "presets": preset_table(),
        "tasks": as_markdown(suite.list_tasks().tables[0]),
        "baselines": baselines(),
        "prsi": f"```text\n{PRESETS['prsi'].describe()}\n```",
    }
    marked = re.compile(r"<!-- (\w+) -->.*<!-- /\1 -->", re.DOTALL)
    return marked.sub(lambda m: f"<!-- {m[1]} -->\n{texts[m[1]]}\n<!-- /{m[1]} -->", page)


if __name__ == "__main__":
    for path in PAGES:
        write_atomically(path, updated(path.read_text(encoding="utf-8")))
