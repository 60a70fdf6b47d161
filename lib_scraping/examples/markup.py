"""The code blocks and links of an HTML page."""

import contextlib
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_LINE_NUMBER = re.compile(r"\b(linenos?|line-?number|lnt?)\b", re.IGNORECASE)
_LINE_BREAKS = ("br", "div", "tr", "li")


@dataclass
class Page:
    blocks: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    base: str = ""
    has_scripts: bool = False
    text_length: int = 0


def read_page(html: str) -> Page:
    reader = _Reader()
    with contextlib.suppress(AssertionError):  # how the parser refuses a malformed declaration
        reader.feed(f"{html}</pre></code>")
    return reader.page


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self._block: str | None = None
        """The tag that opened the code block that is being read."""
        self._hidden: str | None = None
        self._parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self.page.has_scripts |= tag == "script"
        is_number = tag in ("span", "a") and _LINE_NUMBER.search(attributes.get("class", ""))
        if tag in ("script", "style", "button") or (self._block and is_number):
            self._hidden = tag
        elif self._block:
            if tag in _LINE_BREAKS and self._parts and not self._parts[-1].endswith("\n"):
                self._parts.append("\n")
        elif tag in ("pre", "code"):
            self._block, self._parts = tag, []
        elif tag == "base":
            self.page.base = attributes.get("href", "")
        elif tag == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
            self.page.links += re.findall(r"(?i)url\s*=\s*'?([^']+)", attributes.get("content", ""))
        elif tag in ("a", "iframe", "frame"):
            self.page.links.append(attributes.get("href") or attributes.get("src", ""))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden:
            self._hidden = None
        elif tag == self._block:
            code, self._block = "".join(self._parts).replace("\xa0", " "), None
            if tag == "pre" or "(" in code:
                self.page.blocks.append(code)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.page.text_length += len(data.strip())
            if self._block:
                self._parts.append(data)
