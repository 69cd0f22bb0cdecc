"""The two layouts of exported tables, both rlberry's, and how their text is kept from spreadsheets."""

import re
from typing import Literal

Layout = Literal["writer", "xy"]

LAYOUTS: dict[Layout, dict[str, str]] = {
    "writer": {
        "name": "name",
        "tag": "tag",
        "value": "value",
        "elapsed": "dw_time_elapsed",
        "step": "global_step",
        "seed": "n_simu",
    },
    "xy": {"tag": "tag", "name": "name", "seed": "n_simu", "step": "x", "value": "y"},
}
"""Each layout's columns in order, by their meaning."""

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def shield(text: str) -> str:
    """With an apostrophe before it if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unshield(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
