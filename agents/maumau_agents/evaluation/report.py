"""A run as one HTML page, with no script and nothing to fetch."""

import html
from collections.abc import Iterator
from dataclasses import asdict

from .plots import Estimate, interval_plot
from .results import Evaluation, Tournament, versions
from .summary import DIFFERENCES, RATINGS, WIN_RATES, Sheet, cautions, headline, printable, sheets

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.45 system-ui, sans-serif; color: #1f2430; background: white;
       max-width: 58rem; margin: 0 auto; padding: 1rem 1rem 3rem; }
h1 { font-size: 1.6rem; margin: 0.5rem 0 0.2rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 0.2rem; }
p { margin: 0.2rem 0 0.6rem; color: #545c6b; overflow-wrap: anywhere; }
p.warning { color: inherit; background: #fff4d6; border-left: 4px solid #d99a00; padding: 0.6rem; }
svg { display: block; width: 100%; max-width: 30rem; margin: 0.5rem 0; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.35rem 0.7rem; border-bottom: 1px solid #d9dde3; text-align: right; }
th { vertical-align: bottom; font-weight: 600; border-color: #1f2430; }
td { white-space: nowrap; }
.name { text-align: left; white-space: pre-wrap; }
.long { overflow-wrap: anywhere; min-width: 12ch; }
@media (max-width: 34rem) { table { font-size: 0.82rem; } th, td { padding: 0.3rem; } }
</style>"""
_METHOD = (
    "Each deal is replayed with the agents in every seat. "
    "The intervals are 95% intervals with the deal as their unit."
)
LONG_NAME = 12


def page(run: Evaluation | Tournament) -> str:
    return "\n".join(_lines(run)) + "\n"


def _lines(run: Evaluation | Tournament) -> Iterator[str]:
    title = f"Mau Mau {type(run).__name__.lower()}"
    yield from (_HEAD, _tag("title", title), _tag("h1", title))
    yield _tag("p", f"{headline(run)}. {_METHOD}")
    for caution in cautions(run):
        yield _tag("p", caution, 'class="warning"')
    for sheet in [*sheets(run), *_provenance(run)]:
        yield _tag("h2", sheet.title)
        if sheet.note:
            yield _tag("p", sheet.note)
        yield _plot(run, sheet.title)
        yield from _table(sheet)
    yield "</html>"


def _plot(run: Evaluation | Tournament, title: str) -> str:
    if isinstance(run, Tournament) and title == RATINGS:
        rated = [Estimate(printable(each.agent), each.rating, each.ci95) for each in run.ratings]
        return interval_plot(rated, 0, "Elo points above greedy")
    if isinstance(run, Evaluation) and title == WIN_RATES:
        rates = [_percent(f"{r.agent} against {r.opponent}", r.win_rate, *r.ci95) for r in run]
        return interval_plot(rates, 100 / run.setup.rules.num_players, "matches won, %")
    if isinstance(run, Evaluation) and title == DIFFERENCES and len(run.differences) <= 30:
        leads = [
            _percent(f"{d.agent} minus {d.other}, against {d.opponent}", d.difference, *d.ci95)
            for d in run.differences
        ]
        return interval_plot(leads, 0, "percentage points")
    return ""


def _percent(label: str, value: float, low: float, high: float) -> Estimate:
    return Estimate(printable(label), 100 * value, (100 * low, 100 * high))


def _provenance(run: Evaluation | Tournament) -> list[Sheet]:
    setup = run.setup
    agents = [
        (agent.name, f"SHA-256 {agent.sha256}" if agent.sha256 else agent.full_name)
        for agent in setup.agents
    ]
    given = {"seed": setup.seed, "matches": setup.matches, "on_error": setup.on_error}
    settings = ", ".join(f"{k}={v}".lower() for k, v in (given | asdict(setup.rules)).items())
    software = ", ".join(f"{name} {version}" for name, version in versions().items())
    note = f"Settings: {settings}. Versions: {software}."
    return [Sheet("To repeat this run", ("agent", "identity"), agents, 2, note)]


def _table(sheet: Sheet) -> Iterator[str]:
    def cell(tag: str, row: int, column: int, text: str) -> str:
        if column < sheet.names:
            return _tag(tag, text, f'class="name{" long" if len(text) > LONG_NAME else ""}"')
        if lead := sheet.leads.get((row, column)):
            colour = "31 102 179" if lead > 0 else "214 96 40"
            opacity = min(0.45, 0.6 * abs(lead) ** 0.7)
            return _tag(tag, text, f'style="background: rgb({colour} / {opacity:.2f})"')
        return _tag(tag, text)

    yield '<div class="scroll"><table>'
    for row, texts in enumerate([sheet.header, *sheet.rows], -1):
        cells = (cell("th" if row < 0 else "td", row, *each) for each in enumerate(texts))
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</table></div>"


def _tag(name: str, text: str, attributes: str = "") -> str:
    opening = f"{name} {attributes}".rstrip()
    return f"<{opening}>{html.escape(printable(text))}</{name}>"
