"""Makes a call's real objects, in the program of a user who asks for them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.trees import mapped
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.run.subjects import EntryCall, last_step


class Objects(NamedTuple):
    """`function(*args, **kwargs)` makes the call."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def make(preamble: Sequence[str], code: str, device: object, seed: int) -> Objects:
    step = last_step(EntryCall("", "function", code, preamble), seed)
    if device is not None:
        owner, args, kwargs = mapped(partial(_moved, str(device)), [step.owner, *step[2:]])
        step = step._replace(owner=owner, args=args, kwargs=kwargs)
    return Objects(step.function, step.args, step.kwargs)


def _moved(device: str, value: Any) -> Any:
    """Made first and moved afterwards, so that every device gets the same numbers."""
    holder = frameworks.of_module(type(value))
    framework = frameworks.of_tensor(value) or (holder if holder and holder.module_cast else None)
    if framework is None:
        return value
    try:
        code = framework.on_device("value", device)
    except NotImplementedError:
        raise InputError(f"everycall cannot move {framework.name}'s tensors to {device}.") from None
    return eval(code, {"value": value, framework.name: __import__(framework.name)})
