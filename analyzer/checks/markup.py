"""Pieces of Markdown in which the text of users and libraries stays text."""

import re
from collections.abc import Iterable, Sequence

_NAMES_SHOWN = 5
NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def names(all_: Sequence[str]) -> str:
    shown = ", ".join(map(code, all_[:_NAMES_SHOWN]))
    return shown + f" and {len(all_) - _NAMES_SHOWN} more" * (len(all_) > _NAMES_SHOWN)


def code(text: str) -> str:
    """A span in which nothing is markup, and which no text can end or break a table row with."""
    plain = " ".join(NOT_XML.sub(" ", text).split()).replace("`", "'").replace("\\", "/")
    return f"`{plain}`".replace("|", "\\|") if plain else ""


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def fenced(content: str, language: str) -> str:
    """In a fence that is longer than any in the content, which so cannot end it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content.strip()}\n{fence}"
