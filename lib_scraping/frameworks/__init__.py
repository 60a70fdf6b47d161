"""One package a framework, whose `framework.py` says what it can do. A new one is listed here."""

import sys
from importlib import import_module

from everycall.lib_scraping.frameworks.base import Framework, Part

# NumPy is last because all the others use it too.
_PACKAGES = ("torch", "tensorflow", "jax", "mlx", "numpy")
ADAPTERS: tuple[Framework, ...] = tuple(
    import_module(f"{__name__}.{name}.framework").ADAPTER for name in _PACKAGES
)
BY_NAME = {adapter.name: adapter for adapter in ADAPTERS}
NUMPY = BY_NAME["numpy"]


def having(part: Part) -> list[str]:
    return [adapter.name for adapter in ADAPTERS if part in adapter.parts]


def lack(name: str, part: Part) -> str | None:
    """A sentence that says so, if the framework has no such part."""
    if name in having(part):
        return None
    return f"everycall has no {part} for {name}, only for {', '.join(having(part))}."


def loaded() -> list[Framework]:
    return [adapter for adapter in ADAPTERS if adapter.name in sys.modules]


def of_tensor(value: object) -> Framework | None:
    """The framework whose tensor this is, if it is one."""
    return next((adapter for adapter in loaded() if adapter.is_tensor(value)), None)


def of_module(cls: type) -> Framework | None:
    """The framework whose module (layer, model) base this class derives from, if any."""
    return next((adapter for adapter in loaded() if adapter.module_base(cls)), None)
