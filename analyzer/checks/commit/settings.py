"""What a user can ask of `diff --base`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from everycall.lib_scraping.llm.settings import LlmSettings
from everycall.lib_scraping.workers.session import Settings


@dataclass(frozen=True, kw_only=True)
class CommitSettings(Settings, LlmSettings):
    """Each field is the flag with the same name.

    Without `out`, all is kept in the cache, and the checkout stays as it is.
    """

    base: str
    out: Path | None = None  # type: ignore[assignment]
    old_python: Path | None = None
    new_python: Path | None = None
    rtol: float | None = None
    hints: Path | None = None
    examples: Sequence[str] = ()
    examples_pages: int = 200
    baseline: Path | None = None
    update_baseline: bool = False

    @property
    def half_of_the_llm(self) -> LlmSettings:
        """One half of the budget is for APIs that have no call, and one for the edits."""
        flags = {each.name: getattr(self, each.name) for each in fields(LlmSettings)}
        return replace(LlmSettings(**flags), llm_budget=self.llm_budget and self.llm_budget // 2)
