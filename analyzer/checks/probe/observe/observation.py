"""Makes one call, and keeps all that it leaves."""

from __future__ import annotations

import contextlib
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe.observe.comparison import EXACT, Place, compare
from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaf_of, leaves
from everycall.analyzer.checks.probe.observe.parts import Part, is_tensor, parts, portable

Build = Callable[[], tuple[Callable[..., Any], Sequence[Any], Mapping[str, Any]]]
"""Makes a call's function, arguments and keywords anew, the same each time."""


class Observation(NamedTuple):
    result: Sequence[Leaf] = ()
    error: str = ""
    """What it raised, as `ValueError: text`."""
    warnings: Sequence[str] = ()
    """Each as `UserWarning: text`."""
    given: Sequence[Leaf] = ()
    """The arguments before the call. Their paths begin like `[0]` or `['out']`."""
    inputs: Sequence[Leaf] = ()
    """The arguments afterwards."""
    initial: Sequence[Leaf] = ()
    """The receiver before the call: the object that was called, or whose method was."""
    state: Sequence[Leaf] = ()
    """The receiver afterwards."""
    shared: Mapping[str, str] = {}
    """The parts of the result that share memory, each with what."""
    gradients: Sequence[Leaf] | None = None
    """They take a run of their own, so whoever wants them fills them in."""
    drew: bool = False
    """Whether it drew from a global random generator."""
    generators: Any = None
    """Their state afterwards."""

    def at(self, place: Place) -> Sequence[Leaf]:
        return getattr(self, place) or ()

    def written(self, place: Place) -> set[str]:
        """The paths in `inputs` or `state` that the call has changed, added or removed."""
        before = {leaf.path: leaf for leaf in (self.given if place == "inputs" else self.initial)}
        after = {leaf.path: leaf for leaf in self.at(place)}
        return {
            path
            for path in before.keys() | after.keys()
            if path not in before
            or path not in after
            or str(before[path]) != str(after[path])
            or compare([before[path]], [after[path]], EXACT)
        }

    @property
    def unread(self) -> list[Leaf]:
        """The public parts of the result whose contents are not known."""
        return [leaf for leaf in self.result if leaf.unread and not leaf.is_private]


def observe(
    function: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] = {},
    *,
    generators: Callable[[], object] = lambda: None,
    reraise: bool = False,
) -> Observation:
    """Of `function(*args, **kwargs)`. `generators` gives the state of the random generators.

    What the call raises becomes `error`, unless `reraise` lets it out.
    """
    arguments: dict[object, Any] = dict([*enumerate(args), *kwargs.items()])
    receiver = receiver_of(function)
    given, initial, before = leaves(arguments)[1:], leaves(receiver), generators()
    error, result = "", []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = function(*args, **kwargs)
        except (Exception, SystemExit) as raised:
            if reraise:
                raise
            error = _described(raised)
        else:
            # Each part is read as it comes, since a generator may fill one buffer again and again.
            result = [(x, leaf_of(x)) for x in parts(value, properties=True, consume=True)]
        after, warned = generators(), sorted({_described(each.message) for each in caught})
    inputs, state = list(parts(arguments))[1:], list(parts(receiver))
    return Observation(
        result=[leaf for _, leaf in result],
        error=error,
        warnings=warned,
        given=given,
        inputs=list(map(leaf_of, inputs)),
        initial=initial,
        state=list(map(leaf_of, state)),
        shared=_shared([part for part, _ in result], inputs, state),
        drew=after != before,
        generators=after,
    )


def receiver_of(function: Any) -> Any:
    """None for a plain function or a class."""
    # Compiled and cached functions are objects too, but have a name.
    owner = getattr(function, "__self__", None) if hasattr(function, "__name__") else function
    return None if inspect.isclass(owner) or inspect.ismodule(owner) else owner


def _described(error: object) -> str:
    text = ""
    with contextlib.suppress(Exception):
        text = portable(str(error).strip()[:1200]).encode(errors="replace").decode()
    return ": ".join(filter(None, (type(error).__name__, text)))


def _shared(result: list[Part], inputs: list[Part], state: list[Part]) -> dict[str, str]:
    owners: dict[int, str] = {}
    found = {}
    for place, own in (("inputs", inputs), ("state", state), ("result", result)):
        for part in own:
            is_result = place == "result"
            if (is_result and part.is_private) or not (memory := memory_of(part.value)):
                continue
            if is_result and memory in owners:
                found[part.path] = owners[memory]
            owners.setdefault(memory, place + part.path)
    return found


def memory_of(value: Any) -> int | None:
    """Equal for two values of which a write to one may show in the other."""
    if isinstance(value, (list, dict, set, bytearray)):
        return id(value)
    with contextlib.suppress(Exception):  # sparse tensors have no one storage
        if is_tensor(value) and 0 not in value.shape:
            if hasattr(value, "untyped_storage"):
                return int(value.untyped_storage().data_ptr())
            if value.flags.writeable:
                while hasattr(value.base, "flags"):
                    value = value.base
                return int(value.ctypes.data)
    return None
