"""What a best response wins, as figures, tables and files."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from maumau_env import Rules

from ...reporting import Column, Report, Table, duration, page_of, to_csv

FORMAT, VERSION = "maumau exploitability", 1


@dataclass(frozen=True)
class Exploitability:
    """What a best response with perfect recall wins against an agent."""

    agent: str
    rules: Rules
    win_rates: tuple[float, float]  # By the responder's seat, first the one that begins.
    tree_size: float  # An estimate of the positions that a plain walk would visit.
    positions: int  # Those that were visited.
    seconds: float

    @property
    def win_rate(self) -> float:
        """The mean over both seats; 0.5 against a perfect player."""
        return sum(self.win_rates) / 2

    @property
    def nash_conv(self) -> float:
        """What the two seats together gain by a best response, with returns of 1 and -1."""
        return 2 * sum(self.win_rates) - 2

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self) | {"rules": self.rules.to_dict(), "win_rates": list(self.win_rates)}
        derived = {"win_rate": self.win_rate, "nash_conv": self.nash_conv}
        return {"format": FORMAT, "version": VERSION} | fields | derived

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    def to_csv(self) -> str:
        return to_csv(self.report().tables[0])

    def to_html(self) -> str:
        return page_of(self.report())

    def report(self) -> Report:
        shares = {"beginning": self.win_rates[0], "dealing": self.win_rates[1]}
        shares["win_rate"] = self.win_rate
        columns = [Column("agent"), *(Column(key, "{:.4%}".format) for key in shares)]
        sheet = Table(
            "What the best response wins",
            [*columns, Column("nash_conv", "{:.6f}".format, "NashConv")],
            [{"agent": self.agent, **shares, "nash_conv": self.nash_conv}],
            note="These figures are exact. Against a perfect player the win rate is 50%. "
            f"The walk took {duration(self.seconds)} and {self.positions:,} positions, "
            f"for a tree of about {self.tree_size:.0e}.",
        )
        headline = f"The best response wins {self.win_rate:.2%} of its games against {self.agent}."
        return Report("Exact exploitability", headline, [sheet], method=self.rules.describe())
