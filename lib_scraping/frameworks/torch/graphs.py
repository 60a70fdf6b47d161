"""Sees whether the graphs that `torch.compile` captures are run by its backend.

This is the one place that touches the private parts of Dynamo and Inductor for it.
"""

import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from everycall.lib_scraping.calls.trees import flat

_INDUCTOR = "torch._inductor.compile_fx"
_MOVES_DATA = {
    *("clone", "copy_", "_to_copy", "_unsafe_view", "_local_scalar_dense", "is_nonzero", "set_"),
    *("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"),
}
"""Any backend needs these, and views, to get at its inputs and to hand back its results."""
_rescues: list[bool] = []


def modules() -> list[str]:
    """Those that a backend has needed here, or that must be imported in order to watch it."""
    if has_captured():
        return ["torch._dynamo", _INDUCTOR]
    return ["torch._dynamo"] * ("torch._dynamo" in sys.modules)


def forget() -> None:
    """All that was compiled. Dynamo would otherwise give up on a function that it sees often."""
    if has_captured():
        torch._dynamo.reset()
    _rescues.clear()
    if (inductor := sys.modules.get(_INDUCTOR)) and "is_watched" not in vars(inductor):
        original = inductor.select_decomp_table

        def noting() -> Any:
            _rescues.append(sys.exc_info()[0] is not None)
            return original()

        vars(inductor).update(select_decomp_table=noting, is_watched=True)


def has_captured() -> bool:
    return "torch._dynamo" in sys.modules and torch._dynamo.convert_frame.FRAME_COUNTER > 0


def watch(compiled: Any, call: Any, inputs: Any, is_foreign: bool, reasons: list[str]) -> Any:
    """`compiled(*inputs)`. Adds to `reasons` why the backend has not computed all of that."""
    if is_foreign and any(_rescues):
        reasons.append("it failed, and Inductor took the graph")
    with _Watching([*flat(inputs), *call.parameters(), *call.buffers()]) as seen:
        result = compiled(*inputs)
    if seen.has_computed:
        reasons.append("an operator ran eagerly")
    elif is_foreign and not _rescues and set(_memory([result, inputs])) <= seen.copies:
        reasons.append("it had nothing to compute")
    return result


class _Watching(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, given: list[Any]) -> None:
        super().__init__()
        self.has_computed = False
        self.copies = set(_memory(given))
        """The memory that holds nothing but what was given, as torch has moved it."""
        self._alive = [given]

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Or Dynamo would step aside."""
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = str(func).split(".")
        if name[0] != "aten" or _is_called_by_inductor():
            return result
        if not (func.is_view or name[1] in _MOVES_DATA):
            self.has_computed = True
        elif not func.is_view:
            source = args[1] if name[1] == "copy_" else args[0]
            is_copy = "empty" not in name[1] and set(_memory(source)) <= self.copies
            change = self.copies.update if is_copy else self.copies.difference_update
            change(_memory(result))
            self._alive.append(result)  # so that no other tensor gets its address
        return result


def _is_called_by_inductor() -> bool:
    """Its code calls eager kernels of its own choice, and so does the wrapper around that."""
    frame: Any = sys._getframe()
    while frame:
        if frame.f_globals.get("__name__", "").startswith("torch._inductor."):
            return True
        frame = frame.f_back
    return False


def _memory(value: Any) -> Iterator[int]:
    for x in flat(value):
        if torch.is_tensor(x) and x.layout == torch.strided and x.numel():
            yield x.untyped_storage().data_ptr()
