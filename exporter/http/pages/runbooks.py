"""The runbooks as HTML. `runbooks.md` is a link to the manual's page, which a build copies into the package."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import mistune

from exporter.http.pages.rendering import render


class _Renderer(mistune.HTMLRenderer):
    def heading(self, text: str, level: int, **_: Any) -> str:
        """With the anchor that a forge would give it, which is the one that the rules link to."""
        anchor = re.sub(r"<.*?>|&\w+;|[^\w -]", "", text).lower().replace(" ", "-")
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """The manual's other pages are not served."""
        return super().link(text, url, title) if url.startswith(("#", "https://")) else text

    def block_html(self, html: str) -> str:
        return "" if html.lstrip().startswith("<!--") else super().block_html(html)


@cache
def runbooks_page() -> str:
    markdown = mistune.create_markdown(renderer=_Renderer(escape=True), plugins=["table"])
    source = files(__package__).joinpath("runbooks.md").read_text(encoding="utf-8")
    return render("runbooks.html", runbooks=markdown(source))
