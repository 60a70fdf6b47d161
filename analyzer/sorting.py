"""The order in which people expect names with numbers."""

import re


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key under which `9` comes before `10`."""
    parts = re.split(r"([0-9]+)", text)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if number % 2 else (0, part)
        for number, part in enumerate(parts)
    ]
