"""Logged text as HTML that can run nothing and fetch nothing."""

import re
from typing import Any

from markdown_it import MarkdownIt

_LONGEST = 100_000
_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Not even a path, which would lead into this server's API."""
        return bool(_LINK.match(url))


def _open_link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}
    return str(renderer.renderToken(tokens, index, options, env))


_MARKDOWN = _Markdown("js-default", {"html": False, "breaks": True}).disable("image")
_MARKDOWN.add_render_rule("link_open", _open_link)


def to_html(text: str) -> str | None:
    """None for a text that is too long to be worth the time."""
    return str(_MARKDOWN.render(text)) if len(text) <= _LONGEST else None
