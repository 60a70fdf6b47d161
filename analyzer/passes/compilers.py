"""The compilers that can be recorded. To add one, write its module in `probe` and list it here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Compiler:
    module: str
    """Its adapter in `probe`."""
    frameworks: tuple[str, ...]
    """Whose calls it takes."""
    options: tuple[str, ...]
    """Which of `dynamic`, `freezing` and `disable` it allows."""


COMPILERS = {
    "torch": Compiler("inductor", ("torch",), ("dynamic", "freezing", "disable")),
    "jax": Compiler("xla", ("jax",), ("disable",)),
    "tensorflow": Compiler("grappler", ("tensorflow",), ("dynamic", "disable")),
    "openvino": Compiler("openvino", ("torch", "tensorflow", "jax"), ("dynamic",)),
}
"""By the name of the package that holds each."""
