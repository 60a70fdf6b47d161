"""A view's HTML: linked to its scripts and styles, or with everything in one file."""

import base64
import hashlib
from dataclasses import dataclass
from html import escape
from pathlib import Path

import msgspec

_SCRIPTS = "dom state keys tooltip controls table place view server panzoom graph"
_SHARED = tuple(
    Path(__file__).with_name("static") / name
    for name in ("everycall.css", *(f"{script}.js" for script in _SCRIPTS.split()))
)


@dataclass(frozen=True)
class Page:
    """A title and a view's own `.css` and `.js` files, which load in order after the shared ones.

    `data`, where a method takes it, is anything that msgspec encodes; scripts get it as `ec.data`.
    """

    title: str
    files: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if taken := {path.name for path in self.files} & {path.name for path in _SHARED}:
            raise ValueError(f"The shared files have these names already: {sorted(taken)}")

    def assets(self) -> dict[str, bytes]:
        """The content of each file that `html` links to, by its name."""
        return {path.name: path.read_bytes() for path in (*_SHARED, *self.files)}

    def html(self, data: object = None, *, assets_url: str = "static/") -> str:
        """The page, linked to `assets` at the relative `assets_url`."""
        urls = [escape(assets_url + path.name) for path in (*_SHARED, *self.files)]
        return self._document(
            [f'<link rel="stylesheet" href="{url}">' for url in urls if url.endswith(".css")],
            data,
            [f'<script src="{url}"></script>' for url in urls if url.endswith(".js")],
        )

    def standalone(self, data: object = None) -> str:
        """The page as one file, which the browser lets make no request and run no other script."""
        assets = self.assets()
        style, script = (
            "\n".join(content.decode() for name, content in assets.items() if name.endswith(suffix))
            for suffix in (".css", ".js")
        )
        policy = (
            "default-src 'none'; img-src data:; base-uri 'none'; "
            f"style-src {_fingerprint(style)}; script-src {_fingerprint(script)}"
        )
        head = [
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            f"<style>{style}</style>",
        ]
        return self._document(head, data, [f"<script>{script}</script>"])

    def _document(self, head: list[str], data: object, scripts: list[str]) -> str:
        # With no "<" in it, no string can end the element that holds it.
        payload = msgspec.json.encode(data).decode().replace("<", "\\u003c")
        lines = [
            "<!doctype html>",
            '<html lang="en">',
            '<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(self.title)}</title>",
            '<link rel="icon" href="data:,">',
            *head,
            "<body>",
            "<noscript>This page needs JavaScript.</noscript>",
            f'<script type="application/json" id="page-data">{payload}</script>',
            *scripts,
        ]
        return "\n".join(lines) + "\n"


def _fingerprint(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
