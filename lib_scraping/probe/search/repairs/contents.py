"""Rules that change what a tensor or a number holds."""

import itertools
import re
from collections.abc import Iterator

from lib_scraping.probe.drafts import Draft
from lib_scraping.probe.search import shapes
from lib_scraping.probe.search.clues import Clue
from lib_scraping.probe.values import Code, Fill, map_leaves

NOT_FINITE = "the result is not finite"

_FILLS: tuple[tuple[str, tuple[Fill, ...]], ...] = (
    (NOT_FINITE, ("above one", "identity", "ones", "twos")),
    (
        r"definite|singular|invertible|symmetric|hermitian|cholesky|orthogonal|converge",
        ("identity",),
    ),
    (r"sorted|increasing|monoton|unique|duplicate|permutation|distinct|\bbox(es)?\b", ("range",)),
    (
        r"out of (range|bounds)|not in \[|invalid ind|must be (less|smaller)|too large",
        ("zeros", "ones"),
    ),
    (r"zero|positive|greater than|at least|>=? ?[01]|empty", ("ones", "twos", "above one")),
    (r"did not hold|assert|invalid param", ("ones", "above one", "zeros")),
    (r"sum to|simplex|normali[sz]ed|constraint|support", ("ones", "above one", "identity")),
)
_TESTS_A_MATRIX = re.compile(r"(assert|if)\b.*(\bdet\(|\beye\(|symmetric|orthogonal|is_?rotation)")


def use_stated_dtype(clue: Clue) -> Iterator[Draft]:
    """Answers "expected scalar type Long but found Float", "not implemented for 'Float'"."""
    integer = clue.framework.default_integer
    named = shapes.dtypes_in(clue.message, integer)
    if not named and not clue.says("dtype"):
        return
    if clue.says(r"not (implemented|supported|accept)|unsupported|only support"):
        named += [integer, "float32", "bool", "complex64"]
    tensors = clue.tensors()
    for dtype in list(dict.fromkeys(named))[:4]:
        others = [slot for slot, tensor in tensors if tensor.dtype != dtype]
        if len(others) > 1 and not any(map(clue.names, others)):
            yield clue.retensor(None, dtype=dtype)
        yield from (clue.retensor(slot, dtype=dtype) for slot in others)
        if len(others) > 1:
            yield clue.retensor(None, dtype=dtype)
    for slot in clue.parameters:
        if re.search("dtype|_type$", slot[1]) and (slot in clue.draft or clue.names(slot)):
            yield from (
                clue.draft.set(slot, Code(clue.framework.dtype(name))) for name in named[:3]
            )


def use_special_tensor(clue: Clue) -> Iterator[Draft]:
    """Answers "expected a sparse tensor", "only available for these backends: [QuantizedCPU]"."""
    for pattern, wraps in clue.framework.special_tensors.items():
        for wrap in wraps if clue.says(pattern) else ():
            yield from (clue.retensor(slot, wrap=wrap) for slot, _ in clue.tensors(3))
            yield clue.retensor(None, wrap=wrap)


def refill(clue: Clue) -> Iterator[Draft]:
    """Answers "the input is not positive-definite", "index 1 is out of bounds", a result of NaN."""
    wanted: list[Fill] = ["identity"] if _TESTS_A_MATRIX.search(clue.check) else []
    for fill in [*wanted, *(f for pattern, fills in _FILLS if clue.says(pattern) for f in fills)]:
        tensors = clue.tensors()
        if fill in ("zeros", "range"):  # these are for indices, if there are any
            tensors = [pair for pair in tensors if "int" in pair[1].dtype] or tensors * (
                fill == "range"
            )
        for slot, tensor in tensors:
            square = (*tensor.shape[:-2], *tensor.shape[-1:] * 2)
            yield clue.retensor(
                slot, fill=fill, shape=square if fill == "identity" else tensor.shape
            )
        if len(tensors) > 1:
            yield clue.retensor(None, fill=fill)


def move_into_range(clue: Clue) -> Iterator[Draft]:
    """Answers "kernel_size must be odd", "p must be between 0 and 1" with nearby numbers."""
    stated = [float(text) for text in re.findall(r"(?<![\w.])-?\d{1,4}(?:\.\d+)?\b", clue.message)][
        :4
    ]
    middles = [(low + high) / 2 for low, high in itertools.pairwise(stated)]
    wanted = [3.0, 5.0] * clue.says(r"\bodd") + [2.0, 4.0] * clue.says(
        r"even|divisible|multiple|power of"
    )
    wanted += [1.0, 2.0] * clue.says("positive|greater|at least") + [0.0, -1.0] * clue.says(
        "out of (range|bounds)"
    )
    wanted += [-1.0] * clue.says("be negative")
    wanted += [*middles[:1], *stated, *(number + 1 for number in stated[:2])]
    numeric = [slot for slot in clue.accused if _holds_numbers(clue.draft[slot])]
    for number in list(dict.fromkeys(wanted))[:6]:
        for slot in numeric[:2]:
            yield clue.draft.set(
                slot, map_leaves(clue.draft[slot], lambda old, new=number: _like(old, new))
            )


def _holds_numbers(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_holds_numbers, value))
    return type(value) in (int, float)


def _like(old: object, number: float) -> object:
    return int(number) if type(old) is int else number if type(old) is float else old
