"""torch: the overloads that reach the dispatcher below autograd, such as `aten.add.Tensor`."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode

# These only tell tracers and profilers something, and leave nothing for a backend to implement.
_MARKERS = ("aten.lift_fresh.", "profiler.", "prim.")


class _Counting(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, ran: Counter[str]) -> None:
        super().__init__()
        self._ran = ran

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Hiding from Dynamo would import it, which takes seconds."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not str(func).startswith(_MARKERS):
            self._ran[str(func)] += 1
        return func(*args, **(kwargs or {}))


def record(call: Callable[[], Any], ran: Counter[str]) -> Any:
    with _Counting(ran):
        return call()
