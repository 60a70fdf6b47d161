"""An operator in a thread's tree, and what its category and name say that it is."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from operator import attrgetter

from msgspec import Struct

MODULE_PREFIX = "nn.Module: "
BACKWARD_PREFIX = "autograd::engine::evaluate_function: "


class OpKind(Enum):
    STEP = auto()
    SCOPE = auto()
    """A range that someone named, as with `record_function`."""
    MODULE = auto()
    OPERATOR = auto()
    BACKWARD = auto()
    """A node of the autograd graph."""
    DISPATCH = auto()
    """The call into c10d that asks for a collective."""
    COLLECTIVE = auto()
    LAUNCH = auto()
    """A call of the device's runtime. Its children are the device's work."""
    KERNEL = auto()
    COLLECTIVE_KERNEL = auto()
    COPY = auto()
    FOREIGN = auto()
    """An event that torch did not write."""


ON_DEVICE = (OpKind.KERNEL, OpKind.COLLECTIVE_KERNEL, OpKind.COPY)


class Op(Struct, gc=False, eq=False):
    name: str
    kind: OpKind
    start: float
    duration: float
    sequence: int | None = None
    """The number that autograd gives a forward operator and its backward node alike."""
    bytes: int | None = None
    children: "Sequence[Op]" = ()

    @property
    def end(self) -> float:
        return self.start + self.duration


by_start = attrgetter("start")

# Lower-cased, with the names of 2021 among them.
_CATEGORIES: dict[str, OpKind | None] = {
    **dict.fromkeys(["cpu_op", "operator"], OpKind.OPERATOR),
    **dict.fromkeys(["user_annotation", "external_annotation"], OpKind.SCOPE),
    **dict.fromkeys(["kernel", "mtia_ccp_events"], OpKind.KERNEL),
    **dict.fromkeys(["gpu_memcpy", "gpu_memset", "memcpy", "memset"], OpKind.COPY),
    # These repeat other events, or are about the profiler itself.
    **dict.fromkeys(["gpu_user_annotation", "cuda_sync", "cuda_profiler_range"], None),
    **dict.fromkeys(["python_function", "overhead"], None),
}
_RUNTIME = re.compile(r"runtime|(cuda|xpu|mtia|privateuse1)_(runtime|driver)")
# jax's Python frames, the notes of XLA's thread pool, and Kineto's range around the whole trace.
_NOISE = ("$", "ThreadpoolListener::", "PyTorch Profiler (")
_STEP = re.compile(r"ProfilerStep#\d+")
_COLLECTIVE = re.compile(r"(gloo|mpi|ucc|[a-z]*ccl):\w")
_COLLECTIVE_KERNEL = re.compile(r"[nr]ccl|msccl|oneccl", re.IGNORECASE)
# Until torch 1.10 the nodes had no common prefix.
_OLD_BACKWARD = re.compile(r"torch::autograd::.*|\w+Backward\d*")


def kind_of(category: str, name: str) -> OpKind | None:
    """None for an event that is left out."""
    category = category.lower()
    if name.startswith(MODULE_PREFIX):
        return OpKind.MODULE
    if _RUNTIME.fullmatch(category):
        return OpKind.LAUNCH
    kind = _CATEGORIES.get(category, OpKind.FOREIGN)
    if kind is None or (kind is OpKind.FOREIGN and name.startswith(_NOISE)):
        return None
    if kind in ON_DEVICE:
        communicates = kind is OpKind.KERNEL and _COLLECTIVE_KERNEL.search(name)
        return OpKind.COLLECTIVE_KERNEL if communicates else kind
    if _STEP.fullmatch(name):
        return OpKind.STEP
    if _COLLECTIVE.match(name):
        return OpKind.COLLECTIVE
    if name.startswith("c10d::") or name == "record_param_comms":
        return OpKind.DISPATCH
    if name.startswith(BACKWARD_PREFIX) or (
        kind is OpKind.OPERATOR and _OLD_BACKWARD.fullmatch(name)
    ):
        return OpKind.BACKWARD
    # Until torch 1.12 named ranges had the operators' category, but they have no namespace.
    return OpKind.SCOPE if kind is OpKind.OPERATOR and "::" not in name else kind
