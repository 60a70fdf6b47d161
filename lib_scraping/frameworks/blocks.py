"""Blocks: where a framework runs the calls that do not work on their own."""

from __future__ import annotations

import re
import textwrap
from typing import NamedTuple

from everycall.lib_scraping.calls import syntax


class Block(NamedTuple):
    """Code around a call, such as `tf.function(lambda: {})()`, that runs it then and there."""

    asked_for_by: str
    """A pattern for the errors, in lower case, that this block may mend."""
    code: str

    @property
    def opener(self) -> str:
        """The name of the function that is handed the call."""
        return self.code.partition("(")[0]

    def may_mend(self, error: str) -> bool:
        return re.search(self.asked_for_by, error.lower(), re.DOTALL) is not None

    def around(self, call: str, way_out: str = "{}") -> str:
        """A program with all its steps inside the block. `way_out` stands around its result."""
        *earlier, last = syntax.statements(call)
        last = way_out.replace("{}", last)
        if not earlier:
            return self.code.replace("{}", last)
        body = textwrap.indent("\n".join([*earlier, f"return {last}"]), "    ")
        return f"def steps():\n{body}\n{self.code.replace('{}', 'steps()')}"
