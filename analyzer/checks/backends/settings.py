"""What a check is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.model import PROGRAMS
from everycall.lib_scraping.workers.session import Settings


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Settings):
    under: Sequence[str] = ()
    programs: int | None = None
    seed: int = 0
    dynamic: bool = False
    gradients: bool = False
    device: str | None = None
    rtol: float | None = None
    atol: float | None = None
    allow_fallback: bool = False
    baseline: Path | None = None
    update_baseline: bool = False

    @property
    def mode(self) -> str | None:
        words = ["dynamic" * self.dynamic, "gradients" * self.gradients, self.device]
        words.append(PROGRAMS * bool(self.programs))
        return ", ".join(filter(None, words)) or None
