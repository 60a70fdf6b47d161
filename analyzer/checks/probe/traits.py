"""What is unusual about a call's inputs. Failures that share an operator and these are one."""

import cmath
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from everycall.analyzer.checks.probe.values import Leaf

NUMBERS: dict[str, Callable[[complex], bool]] = {
    "NaN": cmath.isnan,
    "infinite": cmath.isinf,
    "large": lambda x: cmath.isfinite(x) and max(abs(x.real), abs(x.imag)) >= 20,
    "tiny": lambda x: 0 < max(abs(x.real), abs(x.imag)) < 1e-3 and cmath.isfinite(x),
}
_FAMILIES = {"int": "integer", "bool": "bool", "complex": "complex", "16": "half", "64": "float64"}


def traits_of(leaves: Sequence[Leaf], tensors: Sequence[Any]) -> list[str]:
    described = [leaf for leaf in leaves if leaf.shape is not None]
    found = {trait for leaf in described for trait in _traits(leaf)}
    # Indices and masks beside floats are nothing unusual.
    found.update(
        _family(leaf.type) for at, leaf in enumerate(described) if leaf.is_inexact or not at
    )
    if any(not getattr(x, "is_contiguous", lambda: True)() for x in tensors if _is_strided(x)):
        found.add("strided")
    return sorted(found - {""})


def _is_strided(tensor: Any) -> bool:
    return "strided" in str(getattr(tensor, "layout", ""))


def _family(dtype: str) -> str:
    return next((family for part, family in _FAMILIES.items() if part in dtype), "")


def _traits(leaf: Leaf) -> Iterator[str]:
    if 0 in (leaf.shape or ()):
        yield "empty"
    if leaf.is_inexact:
        yield from (name for name, test in NUMBERS.items() if any(map(test, leaf.elements)))
