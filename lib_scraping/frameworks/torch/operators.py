"""torch: the overloads that reach the dispatcher below autograd, such as `aten.add.Tensor`."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# These only tell tracers and profilers something, and leave nothing for a backend to implement.
_MARKERS = ("aten.lift_fresh.", "profiler.", "prim.")
_WIDE_KERNEL = 32


class _Counting(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, ran: Counter[str], options: set[str]) -> None:
        super().__init__()
        self._ran, self._options = ran, options

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Hiding from Dynamo would import it, which takes seconds."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, parameters = _about(func)
        if not name.startswith(_MARKERS):
            self._ran[name] += 1
            # What is left at its default does not get this far.
            for key, value in (*zip(parameters, args, strict=False), *(kwargs or {}).items()):
                if value is not None:
                    self._options.add(f"{name} {key}={value if type(value) in (bool, str) else ''}")
        return func(*args, **(kwargs or {}))


class Measuring(_Counting):
    """Adds up the elements that operators make."""

    def __init__(self) -> None:
        super().__init__(Counter(), set())
        self.elements = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not getattr(func, "is_view", False):
            made = result if isinstance(result, (list, tuple)) else [result]
            self.elements += sum(each.numel() for each in made if isinstance(each, torch.Tensor))
        # It copies a window for each position, which tells once the kernel grows with the input.
        if func is torch.ops.aten.convolution.default and max(args[1].shape[2:]) >= _WIDE_KERNEL:
            self.elements += result.numel() * args[1].numel() // max(len(args[1]), 1) ** 2 // 4
        return result


@cache
def _about(operator: Any) -> tuple[str, list[str]]:
    schema = getattr(operator, "_schema", None)
    return str(operator), [argument.name for argument in schema.arguments] if schema else []


def record(call: Callable[[], Any], ran: Counter[str], options: set[str]) -> Any:
    with _Counting(ran, options):
        return call()


def names() -> list[str]:
    registered = (name.replace("::", ".") for name in torch._C._dispatch_get_all_op_names())
    return [name if name.count(".") > 1 else f"{name}.default" for name in registered]
