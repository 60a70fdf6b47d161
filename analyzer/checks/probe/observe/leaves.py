"""Reads the parts of a value into plain data, which later changes to the value do not touch."""

from __future__ import annotations

import collections
import enum
import functools
import inspect
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe.observe.parts import (
    PLAIN,
    Part,
    Raised,
    Unread,
    is_long_list,
    is_tensor,
    parts,
    portable,
)

_MOST_ELEMENTS, _LONGEST_INT = 20_000_000, 4_000
_WIDEST = {"b": "bool", "i": "int64", "u": "uint64", "f": "float64", "c": "complex128"}


class Leaf(NamedTuple):
    """A tensor, a plain value, or the mark of a container or an object."""

    path: str
    type: str
    """A tensor's dtype, or the name of another value's class."""
    shape: Sequence[int | None] | None = None
    """None unless it is a tensor, or a long list of one type."""
    elements: Any = ()
    """Flat. Numbers of a tensor are a NumPy array of the widest dtype, if there is NumPy."""
    is_private: bool = False
    unread: str = ""
    """Why its contents are not known."""

    @property
    def is_numeric(self) -> bool:
        return self.shape is not None or self.type in ("bool", "int", "float", "complex")

    @property
    def is_inexact(self) -> bool:
        return self.is_numeric and ("float" in self.type or "complex" in self.type)

    def tolist(self) -> list[Any]:
        return as_list(self.elements)

    def __str__(self) -> str:
        if self.shape is None:
            return self.type
        return f"{self.type}[{', '.join('?' if n is None else str(n) for n in self.shape)}]"


def leaves(value: Any, *, properties: bool = False, consume: bool = False) -> list[Leaf]:
    """Never raises: what cannot be read says so. The options are those of `parts`."""
    return [leaf_of(part) for part in parts(value, properties=properties, consume=consume)]


def leaf_of(part: Part) -> Leaf:
    path, value, is_private, is_whole = part
    name = type(value).__name__
    # Nobody can tell if a private class is renamed, or which kind of iterator it was given.
    name = (
        "object"
        if name.startswith("_")
        else "iterator"
        if hasattr(type(value), "__next__")
        else name
    )
    leaf = Leaf(path, name, None, (), is_private)
    try:
        return _filled(leaf, value) if is_whole else leaf._replace(elements=_order(value))
    except Exception as error:
        return leaf._replace(unread=type(error).__name__)


def _order(value: Any) -> list[str]:
    """The names of a container's items, where their order is a part of its meaning."""
    if isinstance(value, collections.OrderedDict):
        return [portable(repr(key)) for key in value]
    return list(getattr(value, "_fields", ())) if isinstance(value, tuple) else []


def _filled(leaf: Leaf, value: Any) -> Leaf:
    if isinstance(value, Unread):
        return leaf._replace(type="unread", unread=value.reason)
    if isinstance(value, Raised):
        return leaf._replace(type=f"raises {value.error}")
    if is_tensor(value) and not isinstance(value, str):
        return _tensor(leaf, value)
    if is_long_list(value):
        kind = f"{leaf.type} of {type(value[0]).__name__}"
        return leaf._replace(type=kind, shape=[len(value)], elements=[*map(_plain, value)])
    if isinstance(value, PLAIN) and not isinstance(value, enum.Enum):
        return leaf._replace(elements=[] if value is None else [_plain(value)])
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        name = str(getattr(value, "__qualname__", None) or value.__name__)
        if "<" in name or name.startswith("_"):  # what it does shows only when it is called
            return leaf._replace(type="function", unread="a function")
        return leaf._replace(type="function" if callable(value) else "module", elements=[name])
    if leaf.type == "iterator" or inspect.isawaitable(value) or inspect.isasyncgen(value):
        return leaf._replace(unread="an iterator")
    return leaf._replace(elements=[portable(repr(value))])


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return portable(str.__str__(value))
    if isinstance(value, int) and value.bit_length() > _LONGEST_INT:
        return hex(value)  # Python refuses to write it in decimal
    return value if isinstance(value, (int, float, complex)) else portable(repr(value))


def _tensor(leaf: Leaf, tensor: Any) -> Leaf:
    dtype = str(getattr(tensor.dtype, "name", tensor.dtype)).rpartition(".")[2]
    sizes = [None] if getattr(tensor, "is_nested", False) else tensor.shape
    shape = [size if isinstance(size, int) else None for size in sizes]
    leaf = leaf._replace(type=dtype, shape=shape)
    if math.prod(size or 1 for size in shape) > _MOST_ELEMENTS and 0 not in shape:
        return leaf._replace(unread=f"more than {_MOST_ELEMENTS:,} elements")
    try:
        return leaf._replace(elements=elements(tensor))
    except Exception:
        return leaf._replace(unread="a tensor without data")


def elements(tensor: Any) -> Any:
    """A flat copy of the elements of any framework's tensor, or of a number."""
    numpy = numpy_if_any()
    if getattr(tensor, "is_nested", False):
        return [element for row in tensor.unbind() for element in as_list(elements(row))]
    if hasattr(tensor, "resolve_conj"):  # torch
        tensor = tensor.detach().cpu()
        tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        tensor = (tensor.float() if is_narrow else tensor).resolve_conj().resolve_neg()
    elif str(getattr(tensor, "dtype", "")).startswith("key<"):
        tensor = sys.modules["jax"].random.key_data(tensor)
    elif hasattr(tensor, "toarray"):  # SciPy's sparse arrays
        tensor = tensor.toarray()
    masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())  # whose `tolist` has the mask
    if numpy and not isinstance(tensor, masked):
        try:
            array = numpy.asarray(tensor).reshape(-1)
        except (RuntimeError, TypeError, ValueError):  # a dtype that NumPy lacks
            array = numpy.asarray(tensor.tolist()).reshape(-1)
        if wide := _WIDEST.get("f" if "float" in array.dtype.name else array.dtype.kind):
            with numpy.errstate(all="ignore"):
                return array.astype(wide)
        tensor = array
    found = [tensor.tolist() if hasattr(tensor, "tolist") else tensor]
    while found and isinstance(found[0], list):
        found = [element for row in found for element in row]
    return [x if isinstance(x, (int, float, complex, str)) else repr(x) for x in found]


def as_list(elements: Any) -> list[Any]:
    return list(elements.tolist() if hasattr(elements, "tolist") else elements)


@functools.cache
def numpy_if_any() -> Any:
    try:
        import numpy
    except ImportError:
        return None
    return numpy
