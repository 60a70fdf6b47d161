"""Reads a tensor's description back from its code and its value: the inverse of spelling it."""

from __future__ import annotations

import ast
import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any, get_args

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.values import Fill, Numbers, Pattern, Shape, Tensor, Written
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.scope import ALIASES

_MOST_ELEMENTS = 4096
"""The elements of a larger tensor are not looked at."""


def described(code: str, live: Any, framework: Framework) -> Tensor | None:
    """The description that is spelled as `code`, else one that keeps it as `Written`.

    None for anything but a dense tensor of numbers.
    """
    if not (bare := _outline(live, framework)):
        return None
    wanted = _gist(code)
    for fill in (*get_args(Pattern), *_listed_in(code, bare.size)):
        for layout in ("contiguous", *framework.layouts):
            tensor = bare.but(fill=fill, layout=layout)
            is_new = layout == "contiguous" or tensor.is_laid_out
            if is_new and _gist(framework.spell(tensor)) == wanted:
                return tensor
    return bare.but(fill=Written(code, bare.shape, bare.dtype))


def resembling(live: Any, framework: Framework) -> Tensor | None:
    """One of the same shape and dtype, whose elements follow the pattern that suits them best."""
    bare = _outline(live, framework)
    return bare and bare.but(fill=_pattern(elements_of(live, framework), bare.shape))


def written_out(tensor: Tensor, live: Any, framework: Framework) -> Tensor:
    """With the very numbers that it holds, unless it is large."""
    digits = 17 if tensor.dtype in ("float64", "complex128") else 9
    if not (items := [rounded(digits, x) for x in elements_of(live, framework)]):
        return tensor
    period = next(n for n in range(1, len(items) + 1) if items[n:] == items[: len(items) - n])
    return tensor.but(fill=Numbers(tuple(items[:period])))


def elements_of(live: Any, framework: Framework) -> list[Any]:
    """Empty for a tensor that is large, is being traced, or does not hold numbers."""
    with contextlib.suppress(Exception):
        if math.prod(live.shape) <= _MOST_ELEMENTS:
            numbers: list[Any] = framework.part("backends").elements(live)
            return numbers if all(isinstance(n, (int, float, complex)) for n in numbers[:4]) else []
    return []


def rounded(digits: int, x: Any) -> Any:
    """With the fewest digits that a float32 needs, at 9."""
    if isinstance(x, complex):
        return complex(rounded(digits, x.real), rounded(digits, x.imag))
    if not isinstance(x, float) or not math.isfinite(x):
        return math.nan if x != x else x
    short = float(f"{x:.{min(digits, 6)}g}")
    is_enough = digits == 9 and math.isclose(short, x, rel_tol=6e-8)
    return short if is_enough else float(f"{x:.{digits}g}")


def _outline(live: Any, framework: Framework) -> Tensor | None:
    if not framework.is_plain_tensor(live):
        return None
    sizes, dtype = framework.describe(live)
    shape = tuple(size for size in sizes if isinstance(size, int))
    is_known = dtype in framework.dtypes and len(shape) == len(sizes)
    return Tensor(shape, dtype, is_exact=True) if is_known else None


def _gist(code: str) -> str:
    """What stays the same when code is parsed and printed, or has its modules named in full."""
    for short, full in ALIASES.items():
        code = re.sub(rf"(?<![\w.]){re.escape(full)}\.", f"{short}.", code)
    return re.sub(r"[\s()]", "", code)


def _listed_in(code: str, size: int) -> Iterator[Numbers]:
    """The numbers of the first list in some code, or of a scalar's only argument."""
    nodes = list(ast.walk(syntax.module(code)))
    lists = [node for node in nodes if isinstance(node, ast.List)]
    scalars = [node.args[0] for node in nodes if isinstance(node, ast.Call) and node.args]
    for node in sorted(lists, key=lambda n: n.col_offset)[:1] or scalars[-1:] * (size == 1):
        with contextlib.suppress(ValueError, TypeError):
            if items := tuple(_numbers(node)):
                yield Numbers(items)


def _numbers(node: ast.expr) -> Iterator[complex]:
    """Raises `ValueError` for anything but literal numbers, NaN and infinity."""
    if isinstance(node, ast.List):
        for item in node.elts:
            yield from _numbers(item)
    elif special := re.fullmatch(
        r"(-?)(?:[\w.]+\.|float\('(-?))(nan|inf)(?:'\))?", ast.unparse(node)
    ):
        yield float("".join(filter(None, special.groups())))
    elif isinstance(node, ast.Call) and syntax.dotted(node.func) == "complex":
        yield complex(*(number.real for part in node.args for number in _numbers(part)))
    elif isinstance(number := ast.literal_eval(node), (int, float, complex)):
        yield number
    else:
        raise ValueError(number)


def _pattern(numbers: list[Any], shape: Shape) -> Fill:
    if len(numbers) < 2 or isinstance(numbers[0], complex):
        return "random"
    if len(shape) > 1 and min(shape[-2:]) > 1:
        rows, columns = shape[-2:]
        if numbers == [n // columns % rows == n % columns for n in range(len(numbers))]:
            return "identity"
    return "above one" if min(numbers) >= 1 else "random"
