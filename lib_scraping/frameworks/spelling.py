"""Writes values as code. What is here suits any framework that follows NumPy's names."""

from __future__ import annotations

import cmath
import itertools
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import (
    Code,
    Layout,
    Numbers,
    Shape,
    Tensor,
    Value,
    Written,
)

_WRITTEN_OUT = 12
"""A tensor of more elements that repeats a few is written as `[...] * n`."""
_RESCALED = {
    "small": ("random", "{} * 0.01"),
    "big": ("signed", "{} * 100"),
    "offset": ("random", "{} + 1000"),
    "tied": ("signed", "{1}.round({0})"),
}


class Spelling:
    prefix: str
    """What code writes before `zeros`, `eye` and the dtypes."""
    default_integer = "int32"
    dtypes: tuple[str, ...] = ()
    """Those that samples try, the usual float first."""
    layouts: tuple[Layout, ...] = ()
    """The ways, other than contiguous, in which its tensors can lie in memory."""

    def spell(self, value: Value) -> str:
        """An expression for a value."""
        if isinstance(value, Code):
            return value.text
        if isinstance(value, Tensor):
            if self not in value.spellings:
                value.spellings[self] = self._tensor(value)
            return value.spellings[self]
        if isinstance(value, dict):
            return "{" + ", ".join(f"{k!r}: {self.spell(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.spell, value))}]"
        if isinstance(value, tuple):
            return f"({', '.join(map(self.spell, value))}{',' * (len(value) == 1)})"
        return self.number(value) if type(value) is float else repr(value)

    def _tensor(self, tensor: Tensor) -> str:
        code = self.laid_out(tensor) if tensor.is_laid_out else self.dense(tensor)
        code = self.on_device(code, tensor.device) if tensor.device else code
        return tensor.wrap.replace("{}", atom(code) if tensor.wrap.startswith("{}.") else code)

    def natively(self, call: Program) -> Program:
        """A finished call, if `spell` takes a shortcut that the framework's users would not."""
        return call

    def dtype(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def random(self, shape: Shape, dtype: str) -> str:
        """Code for floats in [0, 1), or integers in {0, 1}."""
        raise NotImplementedError

    def constant(self, items: object, dtype: str) -> str:
        return f"{self.prefix}.array({items}{self.dtype_argument(dtype, literal=True)})"

    def reshape(self, code: str, shape: Shape) -> str:
        return f"{code}.reshape({', '.join(map(str, shape))})"

    def count_up(self, size: int, dtype: str) -> str:
        stop = float(size) if "float" in dtype else size
        return f"{self.prefix}.arange({stop}{self.dtype_argument(dtype, literal=True)})"

    def identity(self, shape: Shape, dtype: str) -> str:
        sides = shape[-1] if shape[-1] == shape[-2] else f"{shape[-2]}, {shape[-1]}"
        eye = f"{self.prefix}.eye({sides}{self.dtype_argument(dtype)})"
        return self.repeat(eye, (*shape[:-2], 1, 1)) if len(shape) > 2 else eye

    def repeat(self, code: str, times: Shape) -> str:
        return f"{self.prefix}.tile({code}, {times})"

    def dtype_argument(self, dtype: str, literal: bool = False) -> str:
        """`, dtype=...` unless it goes without saying. A `literal` shows its own kind."""
        implied = (self.default_integer, "bool") if literal else ()
        return "" if dtype in ("float32", *implied) else f", dtype={self.dtype(dtype)}"

    def dense(self, tensor: Tensor) -> str:
        shape, dtype, fill = tensor.shape, tensor.dtype, tensor.fill
        if dtype == "string":
            return self.constant(nested(shape, "1"), "float32")
        number = number_type(dtype)
        if isinstance(fill, Written) and fill.shape == shape:
            return fill.code if fill.dtype == dtype else self.cast(fill.code, dtype)
        if isinstance(fill, Numbers) and tensor.size:
            return self._listed(tensor, fill)
        if fill == "signed" and shape and number is not bool:
            return self.signed(shape, dtype)
        if isinstance(fill, str) and fill in _RESCALED and shape and number is float:
            drawn, code = _RESCALED[fill]
            return code.format(self.dense(tensor.but(fill=drawn)), self.prefix)
        if not isinstance(fill, str) or fill == "signed" or fill in _RESCALED:
            fill = "random"
        number = float if number is complex else number
        level = {"zeros": 0, "ones": 1, "twos": 2}.get(fill)
        if not shape:
            scalar = {"above one": 2, "random": 0.5 if number is float else 1}.get(fill, level)
            return self.constant(number(scalar or 0), dtype)
        if fill == "identity" and len(shape) > 1:
            return self.identity(shape, dtype)
        if fill == "range" and number is not bool:
            counted = self.count_up(tensor.size, dtype)
            return self.reshape(counted, shape) if len(shape) > 1 else counted
        if number is not float and len(shape) == 1 and 0 < shape[0] <= 6:
            first, rest = (2, 3) if fill == "above one" else (0, 1)
            items = [first, *[rest] * (shape[0] - 1)] if level is None else [level] * shape[0]
            return self.constant([number(item) for item in items], dtype)
        if level is not None:
            made = (
                f"{self.prefix}.{'ones' if level else 'zeros'}({shape if shape[1:] else shape[0]}"
            )
            return f"{made}{self.dtype_argument(dtype)})" + " * 2" * (level == 2)
        if number is bool:
            return f"{self.random(shape, 'float32')} > 0.5"
        return self.random(shape, dtype) + " + 1" * (fill == "above one")

    def signed(self, shape: Shape, dtype: str) -> str:
        """Code for normal floats or complex numbers, or for integers of one digit."""
        raise NotImplementedError

    def cast(self, code: str, dtype: str) -> str:
        return f"{atom(code)}.astype({self.dtype(dtype)})"

    def laid_out(self, tensor: Tensor) -> str:
        """Code for a tensor in one of `layouts`."""
        return self.dense(tensor)

    def on_device(self, code: str, device: str) -> str:
        raise NotImplementedError

    def number(self, value: complex) -> str:
        if cmath.isfinite(value):
            return repr(value).strip("()")
        if isinstance(value, complex):
            return f"complex({self.number(value.real)}, {self.number(value.imag)})"
        return self.special_number(repr(value))

    def special_number(self, word: str) -> str:
        """Code for `nan`, `inf` or `-inf`."""
        return f"{'-' * word.startswith('-')}{self.prefix}.{word.lstrip('-')}"

    def _listed(self, tensor: Tensor, numbers: Numbers) -> str:
        kind, size = number_type(tensor.dtype), tensor.size
        items = [
            self.number(kind(item if kind is complex else item.real)) for item in numbers.items
        ]
        if size <= max(len(items), _WRITTEN_OUT):
            return self.constant(_nested(tensor.shape, itertools.cycle(items)), tensor.dtype)
        times, left = divmod(size, len(items))
        flat = f"[{', '.join(items)}]" + f" * {times}" * (times > 1)
        code = self.constant(flat + f" + [{', '.join(items[:left])}]" * (left > 0), tensor.dtype)
        return self.reshape(code, tensor.shape) if len(tensor.shape) > 1 else code


def number_type(dtype: str) -> type:
    """The Python type of a tensor's elements."""
    return next((kind for kind in (bool, int, complex) if kind.__name__ in dtype), float)


def signed_range(dtype: str) -> str:
    """The bounds of `signed` integers, as arguments."""
    return "0, 10" if dtype.startswith("u") else "-9, 10"


def nested(shape: Shape, item: object) -> str:
    return _nested(shape, itertools.repeat(repr(item)))


def _nested(shape: Shape, items: Iterator[str]) -> str:
    return (
        f"[{', '.join(_nested(shape[1:], items) for _ in range(shape[0]))}]"
        if shape
        else next(items)
    )


def sizes(shape: Shape) -> str:
    """`2, 3`, for functions that take a shape as separate arguments."""
    return ", ".join(map(str, shape))
