"""A sheet as a LaTeX table, for a document that loads booktabs."""

from .._util.text import printable
from .tables import Sheet

# In braces, a character can neither join a ligature nor be read as an argument of `\\`.
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*-'`,"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def to_latex(sheet: Sheet) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    def cell(text: str, is_figure: bool) -> str:
        escaped = printable(text).translate(_ESCAPES)
        return escaped.replace("{-}", "$-$").replace("{,}", ",") if is_figure else escaped

    columns = sheet.columns
    lines = [
        f"% {printable(sheet.title)}. {printable(sheet.note)}",
        r"\begin{tabular}{" + "".join("r" if each.show else "l" for each in columns) + "}",
        r"\toprule",
        line([cell(each.title, False) for each in columns]),
        r"\midrule",
        *(line([cell(each.text(row), bool(each.show)) for each in columns]) for row in sheet.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
