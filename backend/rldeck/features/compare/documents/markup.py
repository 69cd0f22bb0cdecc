"""Tables as Markdown and as LaTeX. Every cell is escaped, as names are users' text."""

import re
import unicodedata
from collections.abc import Sequence

from rldeck.features.compare.documents.tables import Table
from rldeck.features.compare.wording import printable

# A bracket is harmless until it closes a link's text; a colon or an at sign can make a bare link.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_|<>&~$@#!]|\](?=[(\[:])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
# Names such as "γ=0.99" are common, and pdfLaTeX stops at a Greek letter. Unicode spells lambda "lamda".
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SYMBOLS = {
    **_GREEK,
    **{letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"},
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "∞": "infty",
}
_LATEX = str.maketrans(
    {
        **{symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()},
        **{character: f"\\{character}" for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # At the start of a row, these would be read as an argument of the row before.
        "[": "{[}",
        "*": "{*}",
        "“": "``",
        "”": "''",
        "–": "--",
        "−": "$-$",
    }
)


def markdown(summary: str, tables: Sequence[Table], warnings: Sequence[str]) -> str:
    blocks = [_markdown_text(summary)]
    for table in tables:
        rule = [":--" if index < table.text_columns else "--:" for index in range(len(table.header))]
        header, *rows = ([_markdown_text(cell) for cell in row] for row in (table.header, *table.rows))
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        blocks += [f"**{_markdown_text(table.title)}**", lines, _markdown_text(table.note)]
    blocks += [f"> Warning: {_markdown_text(warning)}" for warning in warnings]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex(tables: Sequence[Table], warnings: Sequence[str]) -> str:
    comments = [r"Needs \usepackage{booktabs}.", *(f"Warning: {each}" for each in warnings)]
    preamble = "\n".join(f"% {_one_line(comment).replace('^', ' ')}" for comment in comments)
    return "\n\n".join([preamble, *map(_latex_table, tables)]) + "\n"


def _latex_table(table: Table) -> str:
    def line(row: list[str]) -> str:
        texts = [_latex_text(cell) for cell in row]
        numbers = (re.sub(r"(?<![\w$-])-(?=\d)", "$-$", text) for text in texts[table.text_columns :])
        return f"    {' & '.join([*texts[: table.text_columns], *numbers])} \\\\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    return "\n".join(
        [
            r"\begin{table}",
            r"  \centering\small\setlength{\tabcolsep}{4pt}",
            rf"  \caption{{{_latex_text(f'{table.title}. {table.note}')}}}",
            rf"  \label{{tab:{re.sub('[^a-z0-9]+', '-', table.title.lower())}}}",
            r"  \smallskip",
            rf"  \begin{{tabular}}{{{columns}}}",
            r"    \toprule",
            line(table.header),
            r"    \midrule",
            *map(line, table.rows),
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
    )


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(lambda match: f"\\{match[0]}", _one_line(text))


def _latex_text(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-\0", _one_line(text)).translate(_LATEX).replace("\0", "{}")
    # Booktabs reads a parenthesis after a rule as its own argument.
    return f"{{}}{escaped}" if escaped.startswith("(") else escaped
