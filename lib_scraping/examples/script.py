"""A piece of example code, wherever it came from."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Script:
    place: str
    """Its path within its folder, or within its site."""
    cells: tuple[str, ...]
    """They run one after another, and share their variables."""
    root: Path | None = None
    """Our copy of the folder that it is in."""
    package: str = ""
    """The name under which its project imports that folder, such as `tests` or `mylib.tests`."""

    @property
    def is_file(self) -> bool:
        """Whether it is a Python file, as opposed to the code of a document."""
        return self.root is not None and self.place.lower().endswith(".py")

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", "\n".join(self.cells)))
