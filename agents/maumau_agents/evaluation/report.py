"""A run as one HTML page, with no script and nothing to fetch."""

import html
from collections.abc import Iterator
from dataclasses import asdict

from ..text import printable
from .plots import Estimate, interval_plot
from .results import Evaluation, Interval, Tournament, versions
from .summary import DIFFERENCES, RATINGS, WIN_RATES, Sheet, cautions, headline, sheets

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
.cross td:not(.name) { white-space: normal; text-align: center; width: 4.2ch; }
@media (max-width: 40rem) {  /* On a phone, each row of a wide table becomes a card. */
  table { font-size: 0.88rem; }
  th, td { padding: 0.3rem; }
  .cards, .cards tbody { display: block; }
  .cards tr { display: flex; flex-wrap: wrap; gap: 0.1rem 1rem; padding: 0.5rem 0;
              border-top: 1px solid #d9dde3; }
  .cards tr:first-child { display: none; }
  .cards td { border: 0; padding: 0; text-align: left; min-width: 0; }
  .cards td:first-child { width: 100%; font-weight: 600; }
  .cards td + td::before { content: attr(data-label) " "; color: #545c6b; }
}
</style>"""
_METHOD = (
    "Each deal is replayed with the agents in every seat. "
    "The intervals are 95% intervals with the deal as their unit."
)
LONG_NAME, LABEL_LENGTH = 12, 44  # Characters.
PLOTTED_ELO, PLOTTED_ROWS = 800, 30
BLUE, ORANGE = "31 102 179", "214 96 40"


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
        # One agent that never wins would squeeze all the others into a dot.
        near = [each for each in run.ratings if abs(each.rating) <= PLOTTED_ELO]
        shown = near if len(near) > 1 else run.ratings
        rated = [Estimate(_label("{}", each.agent), each.rating, each.ci95) for each in shown]
        beyond = f" ({len(run.ratings) - len(shown)} off the scale)" * (shown != run.ratings)
        return interval_plot(rated, 0, f"Elo points above greedy{beyond}")
    if isinstance(run, Evaluation) and title == WIN_RATES:
        rates = [
            _percent(_label("{} against {}", each.agent, each.opponent), each.win_rate, each.ci95)
            for each in run
        ]
        return interval_plot(rates, 100 / run.setup.rules.num_players, "matches won, %")
    if (
        isinstance(run, Evaluation)
        and title == DIFFERENCES
        and len(run.differences) <= PLOTTED_ROWS
    ):
        pattern = "{} minus {}" + ", against {}" * (len({each.opponent for each in run}) > 1)
        leads = [
            _percent(_label(pattern, d.agent, d.other, d.opponent), d.difference, d.ci95)
            for d in run.differences
        ]
        return interval_plot(leads, 0, "percentage points")
    return ""


def _label(pattern: str, *names: str) -> str:
    """Long names lose their middle, so that the label fits the plot. The table has them whole."""
    room = LABEL_LENGTH // pattern.count("{}")
    half = room // 2
    return pattern.format(
        *(
            name if len(name) <= room else f"{name[: half - 1]}…{name[-half:]}"
            for name in map(printable, names)
        )
    )


def _percent(label: str, value: float, ci95: Interval) -> Estimate:
    return Estimate(label, 100 * value, (100 * ci95[0], 100 * ci95[1]))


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
    def cell(row: int, column: int, text: str) -> str:
        attributes = f'data-label="{html.escape(sheet.header[column])}"'
        if column < sheet.names:
            attributes += f' class="name{" long" * (len(text) > LONG_NAME)}"'
        if lead := sheet.leads.get((row, column)):
            colour, opacity = BLUE if lead > 0 else ORANGE, min(0.45, 0.6 * abs(lead) ** 0.7)
            attributes += f' style="background: rgb({colour} / {opacity:.2f})"'
        return _tag("th" if row < 0 else "td", text, attributes)

    kind = "cross" if sheet.leads else "cards" if len(sheet.header) > 3 else "plain"
    yield f'<div class="scroll"><table class="{kind}">'
    for row, texts in enumerate([sheet.header, *sheet.rows], -1):
        yield f"<tr>{''.join(cell(row, *each) for each in enumerate(texts))}</tr>"
    yield "</table></div>"


def _tag(name: str, text: str, attributes: str = "") -> str:
    opening = f"{name} {attributes}".rstrip()
    return f"<{opening}>{html.escape(printable(text))}</{name}>"
