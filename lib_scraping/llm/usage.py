"""What one run has asked of a model."""

from dataclasses import dataclass


@dataclass
class Usage:
    requests: int = 0
    tokens: int = 0
    cached: int = 0
    """Answers that an earlier run paid for."""
    stopped: str | None = None
    """Why no more was asked."""
