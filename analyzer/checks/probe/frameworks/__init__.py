"""What the checks know of each framework, in the module of its name.

Each has `elements(value)`, the lines `IMPORT` and `SEED`, and the `BASE` and `METHOD` of a class
that computes. A backend is a function `under_NAME(call, inputs)` that returns what
`call(*inputs)` does. Reproducers hold copies of these functions, so they may use only modules and
other functions of this package.
"""

import importlib
from types import ModuleType


def adapter(framework: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{framework}")
