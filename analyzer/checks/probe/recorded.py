"""Written by `everycall tests`: holds a result against the one that was recorded for its test.

A large tensor is recorded as a few of its elements, and two means over all of them.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

# The relative tolerance, the absolute one, and the digits that are recorded.
PRECISIONS = {
    "bfloat16": (3e-2, 1e-2, 3),
    "float16": (5e-3, 1e-3, 4),
    "float32": (1e-4, 1e-5, 6),
    "float64": (1e-8, 1e-10, 11),
}
ELEMENTS, PARTS, DEPTH = 12, 20, 5


def check(test_file: str, api: str, case: str, result: object) -> None:
    __tracebackhide__ = True
    path = Path(test_file)
    expected = _read(path.parent / "expected" / f"{path.stem}.json")[f"{api} {case}"]
    if problem := difference(expected, describe(result)):
        raise AssertionError(f"{api}: {problem}. If that is intended: everycall tests --update")


@functools.lru_cache
def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def describe(result: object) -> dict[str, Any]:
    """The form of each part of a result, and under `values` its elements."""
    forms, values, precision = {}, {}, "float64"
    for path, part in itertools.islice(_parts(result, "result", DEPTH), PARTS):
        if _is_tensor(part):
            dtype = str(getattr(part.dtype, "name", part.dtype)).rpartition(".")[2]
            forms[path], values[path] = f"{dtype}{list(part.shape)}", _elements(part)
            real = {"complex64": "float32"}.get(dtype, dtype)
            precision = min(precision, real if real in PRECISIONS else precision, key=_digits)
        else:
            forms[path] = type(part).__name__
            values[path] = _flat(part)
    kept = {path: _summary(own, _digits(precision)) for path, own in values.items() if own}
    return {"forms": forms, "precision": precision, "values": kept}


def difference(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> str | None:
    """What `expected` leaves out, as it does for a random call, is not compared."""
    if expected.get("forms", actual["forms"]) != actual["forms"]:
        return f"{expected['forms']} became {actual['forms']}"
    for path, recorded in expected.get("values", {}).items():
        rtol, atol, _ = PRECISIONS[expected["precision"]]
        for was, now in itertools.zip_longest(recorded, actual["values"].get(path, ())):
            if isinstance(was, list) and isinstance(
                now, list
            ):  # the means, of which one is of sizes
                is_close = all(
                    abs(a - b) <= rtol * was[0] + atol for a, b in zip(was, now, strict=True)
                )
            elif isinstance(was, float) and isinstance(now, float):
                is_close = math.isclose(was, now, rel_tol=rtol, abs_tol=atol)
            else:
                is_close = was == now
            if not is_close:
                return f"in {path}, {was} became {now}"
    return None


def _digits(precision: str) -> int:
    return PRECISIONS[precision][2]


def _is_tensor(value: Any) -> bool:
    is_dense = hasattr(value, "tolist") or hasattr(value, "numpy")
    return (
        is_dense
        and not isinstance(value, type)
        and hasattr(value, "shape")
        and hasattr(value, "dtype")
    )


def _parts(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    inside: list[tuple[str, Any]] = []
    if isinstance(value, (list, tuple)):
        inside = [(f"[{at}]", item) for at, item in enumerate(value)]
    elif isinstance(value, Mapping):
        inside = [(f"[{k!r}]", item) for k, item in value.items() if isinstance(k, (str, int))]
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        inside = [(f".{f.name}", getattr(value, f.name, None)) for f in dataclasses.fields(value)]
    if not inside or not depth:
        yield path, value
    for step, item in inside if depth else ():
        yield from _parts(item, path + step, depth - 1)


def _elements(tensor: Any) -> list[Any]:
    tensor = tensor.dequantize() if getattr(tensor, "is_quantized", False) else tensor
    tensor = tensor.to_dense() if hasattr(tensor, "to_dense") else tensor
    return _flat((tensor if hasattr(tensor, "tolist") else tensor.numpy()).tolist())


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [element for item in value for element in _flat(item)]
    if isinstance(value, complex):
        return [value.real, value.imag]
    return [value] if type(value) in (bool, int, float, str) else []


def _summary(elements: list[Any], digits: int) -> list[Any]:
    def short(x: Any) -> Any:
        if not isinstance(x, float):
            return x[:200] if isinstance(x, str) else x
        return float(f"{x:.{digits}g}") if abs(x) < 1e308 else str(x)

    if len(elements) <= ELEMENTS:
        return list(map(short, elements))
    spaced = [elements[at * (len(elements) - 1) // (ELEMENTS - 1)] for at in range(ELEMENTS)]
    shares = [x / len(elements) for x in elements if not isinstance(x, str) and abs(x) < 1e300]
    means = [sum(map(abs, shares)), sum(x * math.cos(1.7 * at) for at, x in enumerate(shares))]
    return [*map(short, spaced), len(shares), [short(float(mean)) for mean in means]]
