"""Blocks: where a framework runs the calls that do not work on their own."""

from __future__ import annotations

import re
from typing import NamedTuple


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

    def around(self, call: str) -> str:
        return self.code.replace("{}", call)
