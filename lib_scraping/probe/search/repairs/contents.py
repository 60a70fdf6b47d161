"""Rules that change what a tensor or a number holds."""

import itertools
import re
from collections.abc import Iterator
from functools import partial

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Code, Fill, Value, leaves_of
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes

NOT_FINITE = "the result is not finite"

_FILLS: tuple[tuple[str, tuple[Fill, ...]], ...] = (
    (NOT_FINITE, ("above one", "identity", "ones", "twos")),
    (
        r"definite|singular|invertible|symmetric|hermitian|cholesky|orthogonal|converge"
        r"|orthonormal|unitary|rotation matri|not almost equal",
        ("identity",),
    ),
    (
        r"sorted|increasing|splits|monoton|unique|duplicate|permutation|distinct|\bbox(es)?\b",
        ("range",),
    ),
    (
        r"out of (range|bounds)|(not in|outside) \[|invalid ind|must be (less|smaller)|too large",
        ("zeros", "ones"),
    ),
    (r"zero|positive|greater than|at least|>=? ?[01]|empty", ("ones", "twos", "above one")),
    (r"did not hold|assert|invalid param", ("ones", "above one", "zeros")),
    (r"sum to|simplex|normali[sz]ed|constraint|support", ("ones", "above one", "identity")),
)
_NUMBERS = (
    (r"\bodd", (3.0, 5.0)),
    (r"even|divisible|multiple|power of", (2.0, 4.0)),
    (r"positive|greater|at least", (1.0, 2.0)),
    (r"out of (range|bounds)", (0.0, -1.0)),
)


def use_stated_dtype(failed: FailedTry) -> Iterator[Program]:
    """Answers "expected scalar type Long but found Float", "not implemented for 'Float'"."""
    integer = failed.framework.default_integer
    named = shapes.dtypes_in(failed.message, integer)
    if not named and not failed.says("dtype"):
        return
    if failed.says(r"not (implemented|supported|accept)|unsupported|only support"):
        named += ["uint8"] * failed.says("image") + [integer, "float32", "bool", "complex64"]
    tensors = failed.tensors()
    for dtype in list(dict.fromkeys(named))[:4]:
        others = [slot for slot, tensor in tensors if tensor.dtype != dtype]
        if len(others) > 1 and not any(map(failed.names, others)):
            yield failed.edited(edits.dtype(dtype))
        yield from (failed.edited(edits.dtype(dtype), slot) for slot in others)
        if len(others) > 1:
            yield failed.edited(edits.dtype(dtype))
    for slot in failed.parameters:
        if re.search("dtype|_type$", slot[1]) and (slot in failed.call or failed.names(slot)):
            yield from (
                failed.call.set(slot, Code(failed.framework.dtype(name))) for name in named[:3]
            )


def use_special_tensor(failed: FailedTry) -> Iterator[Program]:
    """Answers "expected a sparse tensor", "only available for these backends: [QuantizedCPU]"."""
    for pattern, wraps in failed.framework.special_tensors.items():
        for wrap in wraps if failed.says(pattern) else ():
            yield from (failed.edited(edits.wrap(wrap), slot) for slot, _ in failed.tensors(3))
            yield failed.edited(edits.wrap(wrap))


def pack(failed: FailedTry) -> Iterator[Program]:
    """Answers any complaint while `packed_weight` is a plain tensor: have the library pack it."""
    plain = (slot for slot, tensor in failed.tensors(99) if tensor.wrap == "{}")
    if slots := [slot for slot in plain if re.search(r"(^|_)(pre)?packed", slot[1])]:
        for packer in failed.guesser.objects.packers()[:2]:
            yield failed.edited(edits.wrap(packer + "({})"), *slots)


def refill(failed: FailedTry) -> Iterator[Program]:
    """Answers "the input is not positive-definite", "index 1 is out of bounds", a result of NaN."""
    for fill in (each for pattern, fills in _FILLS if failed.says(pattern) for each in fills):
        tensors = failed.tensors()
        indices = [pair for pair in tensors if "int" in pair[1].dtype]
        if fill == "zeros" or (fill == "range" and indices):
            tensors = indices
        for slot, tensor in tensors:
            square = (*tensor.shape[:-2], *tensor.shape[-1:] * 2)
            call = failed.edited(edits.fill(fill), slot)
            yield edits.shape(square)(call, [slot]) if fill == "identity" else call
        if len(tensors) > 1:
            yield failed.edited(edits.fill(fill))


def move_into_range(failed: FailedTry) -> Iterator[Program]:
    """Answers "kernel_size must be odd", "p must be between 0 and 1" with nearby numbers."""
    stated = [*map(float, re.findall(r"(?<![\w.])-?\d{1,4}(?:\.\d+)?\b", failed.message))][:4]
    wanted = [number for pattern, some in _NUMBERS if failed.says(pattern) for number in some]
    wanted += [sum(stated[:2]) / 2] * (len(stated) > 1) + stated + [n + 1 for n in stated[:2]]
    numeric = [s for s in failed.accused if {int, float} & {*map(type, leaves_of(failed.call[s]))}]
    for number, slot in itertools.product(list(dict.fromkeys(wanted))[:6], numeric[:2]):
        yield failed.edited(edits.Edit(str(number), partial(_like, number)), slot)


def _like(number: float, old: Value) -> Value:
    return type(old)(number) if type(old) in (int, float) else old
