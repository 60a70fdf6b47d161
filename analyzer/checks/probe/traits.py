"""What is unusual about a call's inputs. Failures that share an operator and these are one."""

import cmath
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.lib_scraping import frameworks

NUMBERS: dict[str, Callable[[complex], bool]] = {
    "NaN": cmath.isnan,
    "infinite": cmath.isinf,
    "large": lambda x: cmath.isfinite(x) and max(abs(x.real), abs(x.imag)) >= 20,
    "tiny": lambda x: 0 < max(abs(x.real), abs(x.imag)) < 1e-3 and cmath.isfinite(x),
}
_LONG = 1000
_FAMILIES = {"int": "integer", "bool": "bool", "complex": "complex", "16": "half", "64": "float64"}


def traits_of(leaves: Sequence[Leaf], tensors: Sequence[Any]) -> list[str]:
    described = [leaf for leaf in leaves if leaf.shape is not None]
    found = {trait for leaf in described for trait in _traits(leaf)}
    # Indices and masks beside floats are nothing unusual.
    found.update(
        _family(leaf.type) for at, leaf in enumerate(described) if leaf.is_inexact or not at
    )
    if any(map(is_strided, tensors)):
        found.add("strided")
    usual = (each.dtypes[0] for each in map(frameworks.of_tensor, tensors) if each)
    return sorted(found - {"", *map(_family, usual)})  # NumPy's is float64


def is_strided(tensor: Any) -> bool:
    """Whether it is dense, and its elements do not lie in order."""
    if "strided" in str(getattr(tensor, "layout", "")):
        return not tensor.is_contiguous()
    return not getattr(getattr(tensor, "flags", None), "c_contiguous", True)


def _family(dtype: str) -> str:
    return next((family for part, family in _FAMILIES.items() if part in dtype), "")


def _traits(leaf: Leaf) -> Iterator[str]:
    if 0 in (leaf.shape or ()):
        yield "empty"
    if len(leaf.elements) >= _LONG:
        yield "long"
    if leaf.is_inexact:
        numbers = leaf.tolist()
        for name, test in NUMBERS.items():
            # Among many random numbers, a few are tiny by chance.
            if sum(map(test, numbers)) > (len(numbers) // 100 if name == "tiny" else 0):
                yield name
