"""Tensors for a parameter, from the shapes and dtypes that its type, docs and name suggest."""

from __future__ import annotations

import re
from collections.abc import Sequence

from everycall.lib_scraping.calls.signature import Parameter, Type
from everycall.lib_scraping.calls.values import Shape, Tensor, Value
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.guess import shapes
from everycall.lib_scraping.probe.search.guess.conventions import INTEGER

_DTYPE_LIST = re.compile(r"Must (be one of the following|have the same) type[^.]*\.")
_ALTERNATIVE = re.compile(r"\b(int|float|bool) or\b|or (int|float)", re.IGNORECASE)
_STATES_DTYPE = re.compile(
    r"type|(long|int|bool|byte)tensor|(integer|boolean|complex) |of integers", re.I
)
_HOLDS_INDICES = re.compile(r"^\W*(\w+\W+){0,5}(indices|ids) (of|into|for|to)\b", re.I)


def tensors_for(
    parameter: Parameter,
    type_: Type,
    by_name: Sequence[Tensor],
    framework: Framework,
    subject: str,
    fitting: Shape | None,
) -> list[Tensor]:
    """The likeliest first. `subject` is the callable's name; `fitting` suits a module's weights."""
    declared = " ".join(str(m.detail) for m in type_.members if m.kind == "tensor" and m.detail)
    dtype = _stated_dtype(f"{type_.name} {declared} {parameter.doc[:200]}")
    last = framework.channels_last
    model = by_name[0] if by_name else Tensor(())
    stated = _stated_shapes(parameter.name, f"{declared} {_described(parameter)}", last)
    found = [model.but(shape=shape) for shape in stated]
    found += [t.but(shape=shapes.usual_shape(4, last)) if len(t.shape) == 4 else t for t in by_name]
    found += [Tensor(() if dtype == "string" else _usual_shape(parameter.name, subject, last))]
    if fitting:
        first = found[0].shape
        fitted = fitting if len(fitting) > 2 or not first else (*first[:-1], fitting[-1])
        found.insert(0 if not by_name or len(fitted) == 4 else 1, found[0].but(shape=fitted))
    integer = {INTEGER: framework.default_integer}
    dtypes = (dtype or tensor.dtype for tensor in found)
    return [t.but(dtype=integer.get(d, d)) for t, d in zip(found, dtypes, strict=True)]


def plain_instead(parameter: Parameter, values: Sequence[Value]) -> list[Value]:
    """The values, best first, if people write this tensor as a number or a tuple; else none."""
    words = f"{parameter.type.name} {_described(parameter)[:120]}".lower()
    is_setting = re.search(r"^(min|max|lr|eps|use_)|(min|max|rate)$", parameter.name)
    if not is_setting and not re.search(r"\b[01]-?d\b|scalar|\bint", words):
        return []
    scalar = bool(re.search(r"\b0-?d\b|scalar", parameter.doc.lower()))
    floating = "float" in parameter.type.name
    return sorted(values, key=lambda v: (scalar and type(v) is tuple, floating and type(v) is int))


def _described(parameter: Parameter) -> str:
    """A parameter's doc without its list of dtypes, which can be longer than all the rest."""
    return _DTYPE_LIST.sub("", parameter.doc)[:500]


def _stated_shapes(name: str, words: str, channels_last: bool) -> list[Shape]:
    stated = [shapes.fill_in(pattern) for pattern in shapes.patterns_in(words)[:3]]
    if re.search("filter|kernel", name):  # its height and width are not an image's
        stated = [tuple(min(size, shapes.WIDTH) for size in shape) for shape in stated]
    ranks = shapes.ranks_in(re.sub(r"(?i)scalar or|or scalar", "", words[:90]))
    return stated or [shapes.usual_shape(rank, channels_last) for rank in ranks[:1]]


def _stated_dtype(words: str) -> str | None:
    named = shapes.dtypes_in(_ALTERNATIVE.sub("", words), INTEGER)
    if not named and _HOLDS_INDICES.search(words):
        return INTEGER
    if not named or not _STATES_DTYPE.search(words):
        return None
    return "float32" if "float32" in named else named[0]


def _usual_shape(name: str, subject: str, channels_last: bool) -> Shape:
    """A matrix, unless the callable is named like `conv2d`."""
    spatial = re.search(r"([123])_?d(?![a-z])", re.sub("convolution$", "2d", subject.lower()))
    if not spatial or name.startswith(("size", "shape")):
        return (2, shapes.WIDTH)
    rank = int(spatial[1]) + 2
    if re.search("weight|filter|kernel", name):
        return (shapes.WIDTH,) * rank
    return shapes.usual_shape(rank, channels_last)
