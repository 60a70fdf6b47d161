"""A verified, runnable call for every API of a Python ML library.

catalog = everycall.scrape("optax", processes=2)
catalog = everycall.load("result/optax")
print(catalog.entries["optax.adam"].calls[0].snippet)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from everycall._api import Call, Observer, load, scrape, vary
    from everycall.lib_scraping.catalog import Catalog, Entry, Sample, TensorInfo
    from everycall.lib_scraping.errors import EverycallError, InputError, StoppedError

__all__ = [
    "Call",
    "Catalog",
    "Entry",
    "EverycallError",
    "InputError",
    "Observer",
    "Sample",
    "StoppedError",
    "TensorInfo",
    "load",
    "scrape",
    "vary",
]

# Names are imported on first use, because every command and every probe imports this module.
_HOMES = {
    "everycall._api": ("Call", "Observer", "load", "scrape", "vary"),
    "everycall.lib_scraping.catalog": ("Catalog", "Entry", "Sample", "TensorInfo"),
    "everycall.lib_scraping.errors": ("EverycallError", "InputError", "StoppedError"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    if name in ("checks", "graph", "passes", "traces"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
