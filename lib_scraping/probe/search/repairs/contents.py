"""Rules that change what a tensor or a number holds."""

import itertools
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Code, Fill, Numbers, map_leaves
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes

NOT_FINITE = "the result is not finite"

_NEGATIVE = r"(be|not a) (negative|non.?positive)"
_SAME = r"(have|be) the same(?! (shape|size|num|rank|dim|len|d?type|device|batch))|not equal to tol"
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
    (rf"x <=? 0|{_NEGATIVE}", (Numbers((-1, -2)),)),
    (_SAME, ("identity",)),
    (r"did not hold|assert|invalid param", ("ones", "above one", "zeros")),
    (r"sum to|simplex|normali[sz]ed|constraint|support", ("ones", "above one", "identity")),
)
_TESTS_A_MATRIX = re.compile(r"(assert|if)\b.*(\bdet\(|\beye\(|symmetric|orthogonal|is_?rotation)")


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
            yield failed.retensor(None, dtype=dtype)
        yield from (failed.retensor(slot, dtype=dtype) for slot in others)
        if len(others) > 1:
            yield failed.retensor(None, dtype=dtype)
    for slot in failed.parameters:
        if re.search("dtype|_type$", slot[1]) and (slot in failed.call or failed.names(slot)):
            yield from (
                failed.call.set(slot, Code(failed.framework.dtype(name))) for name in named[:3]
            )


def use_special_tensor(failed: FailedTry) -> Iterator[Program]:
    """Answers "expected a sparse tensor", "only available for these backends: [QuantizedCPU]"."""
    if failed.says(r"attempt to convert a value|unsupported type"):  # it names what it was given
        yield failed.retensor(None, wrap="{}")
        return
    for pattern, wraps in failed.framework.special_tensors.items():
        for wrap in wraps if failed.says(pattern) else ():
            yield from (failed.retensor(slot, wrap=wrap) for slot, _ in failed.tensors(3))
            yield failed.retensor(None, wrap=wrap)


def refill(failed: FailedTry) -> Iterator[Program]:
    """Answers "the input is not positive-definite", "index 1 is out of bounds", a result of NaN."""
    wanted: list[Fill] = ["identity"] if _TESTS_A_MATRIX.search(failed.check) else []
    for fill in [*wanted, *(f for pattern, fills in _FILLS if failed.says(pattern) for f in fills)]:
        tensors = failed.tensors()
        if fill in ("zeros", "range"):  # these are for indices, if there are any
            tensors = [pair for pair in tensors if "int" in pair[1].dtype] or tensors * (
                fill == "range"
            )
        for slot, tensor in tensors:
            square = (*tensor.shape[:-2], *tensor.shape[-1:] * 2)
            yield failed.retensor(
                slot, fill=fill, shape=square if fill == "identity" else tensor.shape
            )
        if len(tensors) > 1:
            yield failed.retensor(None, fill=fill)


def move_into_range(failed: FailedTry) -> Iterator[Program]:
    """Answers "kernel_size must be odd", "p must be between 0 and 1" with nearby numbers."""
    stated = [
        float(text) for text in re.findall(r"(?<![\w.])-?\d{1,4}(?:\.\d+)?\b", failed.message)
    ][:4]
    middles = [(low + high) / 2 for low, high in itertools.pairwise(stated)]
    wanted = [3.0, 5.0] * failed.says(r"\bodd") + [2.0, 4.0] * failed.says(
        r"even|divisible|multiple|power of"
    )
    wanted += [1.0, 2.0] * failed.says("positive|greater|at least") + [0.0, -1.0] * failed.says(
        "out of (range|bounds)"
    )
    wanted += [-1.0] * failed.says(_NEGATIVE)
    wanted += [*middles[:1], *stated, *(number + 1 for number in stated[:2])]
    numeric = [slot for slot in failed.accused if _holds_numbers(failed.call[slot])]
    for number in list(dict.fromkeys(wanted))[:6]:
        for slot in numeric[:2]:
            yield failed.call.set(
                slot, map_leaves(failed.call[slot], lambda old, new=number: _like(old, new))
            )


def _holds_numbers(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_holds_numbers, value))
    return type(value) in (int, float)


def _like(old: object, number: float) -> object:
    return int(number) if type(old) is int else number if type(old) is float else old
