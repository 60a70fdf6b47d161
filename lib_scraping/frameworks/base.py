"""What an adapter says about its framework. Only the first few attributes have no default."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, NamedTuple

from everycall.lib_scraping.calls.names import already_loaded, attribute_of, text_of
from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Shape, Value
from everycall.lib_scraping.frameworks.spelling import Spelling

Part = Literal["backends", "operators", "profiler", "graphs", "kernels"]
"""A module of a framework's package that imports the framework, so that only a probe loads it.

- `backends` has `elements(tensor)`, its inverse `like(tensor, elements)`, the context manager
  `in_float64(call, inputs)`, and for each backend an `under_NAME(call, examples)` that returns
  something to call with the inputs. `grad` needs `is_smooth`, `weighted_sum`, `gradients_of` and
  `forward_slope` instead, and with those comes `parameter_gradients`, for `diff` and `tests`.
  `with_kernel` is optional, and so are `on_device`, `computing_on` and `is_on` together.
  Reproducers hold copies of
  these functions, so they may use only modules, each other and `calls.trees`.
  `TRAITS` has patterns for an operator's name and options, by which differences are excused.
  `weights_as_inputs` lets `grad` move a module's weights.
- `graphs` tells whether a backend of the framework's compiler has run the graphs that it was given.
- `kernels` has `built_together()`, a context in which a batch of calls compiles sooner, and
  `is_a_break(error)`, for an error that only means that a step would otherwise run eagerly.
- `operators` has `record(call, ran, options)`, which returns `call()` and counts its operators in
  `ran`. If it can see their settings, it adds them to `options`, as `aten.sort stable=True`.
  If it has `names()`, which lists every operator, `ops --supported` warns of mistyped ones.
- `profiler` has `profile(call, steps, folder)`, which returns Chrome's JSON. It makes one call
  before it starts, so that compiling and first allocations are left out.
"""


class Abilities(NamedTuple):
    """What a backend can do, and what it needs."""

    batches: bool = False
    """Whether compiling many calls as one costs much less than compiling each."""
    dynamic: bool = False
    """Whether `under_NAME` takes `dynamic=True`, to compile once for all sizes."""
    gradients: bool = True
    weight_gradients: bool = True
    """Whether gradients reach a module's weights through it."""
    changes_inputs: bool = True
    devices: bool = True
    """Whether it runs on the device that its inputs are on."""
    runs_eager_kernels: bool = False
    """Whether it only captures a graph, so that eager operators are no sign of a fallback."""
    packages: tuple[str, ...] = ()


class ModuleCall(NamedTuple):
    """How to run a constructed module: `module.method(*leading, <what forward takes>)`."""

    forward: Any
    method: str = ""
    leading: tuple[str, ...] = ()


class Framework(Spelling):
    """An adapter imports its framework only inside methods: the tool reads its attributes."""

    name: str
    """The name under which it is imported."""
    oldest_version: tuple[int, ...] = ()
    """The oldest release that this package works with. An older one is refused."""
    tensor_types: tuple[str, ...]
    module_types: tuple[str, ...] = ()

    requirement = ""
    """What to install if the library list does not say, and its name is not enough."""
    forward_methods: tuple[str, ...] = ("__call__",)
    """Where a module defines its computation."""
    aliases: Mapping[str, str] = {}
    """Short names that every reader of a catalog binds."""
    customary_names: Mapping[str, str] = {}
    """More short names, which docstring examples use without importing them."""
    variables: Mapping[str, str] = {}
    """Environment variables for every probe."""
    search_variables: Mapping[str, str] = {}
    """More of them for a search, which wants a first result soon and never a second."""
    plain_cpu_variables: Mapping[str, str] = {}
    """Those that make it compute as on a processor without vector instructions."""
    special_values: Mapping[str, Sequence[Value]] = {}
    """Values for a parameter whose name or type, in lower case, matches the pattern."""
    special_tensors: Mapping[str, Sequence[str]] = {}
    """Code to wrap a tensor in when an error, in lower case, matches the pattern."""
    channels_last = False
    tries = 400
    """How many tries a search may spend on one callable."""
    sample_tries = 400
    """How many `vary` may spend on one."""
    compiles_each_try = False
    """Whether it compiles for each new shape and dtype. Its `operators` then has `trace`."""
    module_cast, module_evaluation = "", ""
    """The methods that give a module with weights of another dtype, and in evaluation mode."""
    training = ""
    """Statements that train the module `{}` for one step on its `result`, and end in a call."""
    plain_layer = ""
    """A module that takes any tensor, and changes its elements."""
    tracked = ""
    """Code around a tensor that makes operations on it record a gradient."""
    selectors: Mapping[str, int] = {}
    """Its functions that branch for each element, with the position of their condition."""
    dataless_device = ""
    """A second device that every machine has, for the checks that two tensors share one."""
    packed = ""
    """Code around a tensor that gives a contiguous one, if there are `layouts`."""
    displaced = ""
    """Code around a tensor that gives its values, but not from the start of their memory."""
    rows = "{0}[{1}]"
    """Code for the items of a tensor that a list of indices names."""
    assigning = ""
    """Code that puts `{2}` at the index `{1}` of `{0}`: a statement, or else a new tensor."""
    writes_in_place, writes_inputs = False, False
    """Whether its tensors can change, and whether a compiled function may change its inputs."""
    float64_block = ""
    """A context manager, if it has float64 only inside one."""
    vmap, shapes_of = "", ""
    """Code around a function and its arguments: to map it over them, and to compute no data."""
    reloading = ""
    """A statement that gives one module the saved state of another."""
    saving, declares_state = "", ""
    """The method that gives that state, and the one by which a module adds more than weights."""
    assert_close = "np.testing.assert_allclose({0}, {1}, {2})"
    """How a test holds a tensor against another. The third gap is for the tolerances."""
    slow_to_start = False
    """Whether its first operation in a process costs so much that workers must be reused."""
    slow_imports: tuple[str, ...] = ()
    """Modules that it imports on first use, in seconds that each new worker would spend again."""

    parts: tuple[Part, ...] = ("backends",)
    backends: Mapping[str, Abilities] = {}
    """By the names that `--under` takes. The first is the default."""
    backend_variables: Mapping[str, str] = {}
    """Environment variables for the probes that run them. `$CACHE` is kept between runs."""
    device_variables: Mapping[str, str] = {}
    """Those that let it see other devices, while it still computes on the CPU unless told."""
    forks_after_compiling = False
    """Whether a process that has compiled a call can still be forked."""
    import_line: str
    """How a program begins that uses it."""
    seed_line: str = ""
    """A statement that seeds its global generator with `seed`."""
    call_class: tuple[str, str] = ("", "__call__")
    """The base and the method of a class whose instances its backends take."""
    compiler: str | None = None
    """Whose passes `validate --passes` records for its calls."""
    operator_prefixes: tuple[str, ...] = ()
    """What people write before the name of one of its operators."""

    @cached_property
    def home(self) -> str:
        """The module that must be imported before its tensors can be made."""
        return self.tensor_types[0].rpartition(".")[0]

    @property
    def module(self) -> Any:
        return sys.modules.get(self.home) or importlib.import_module(self.home)

    @property
    def import_lines(self) -> list[str]:
        """All that the code which it spells may need."""
        short = (f"import {full} as {name}" for name, full in self.aliases.items())
        return list(dict.fromkeys([self.import_line, *short]))

    def check_version(self) -> None:
        """Raises `ImportError` for a release that is too old."""
        version = text_of(sys.modules.get(self.home), "__version__")
        numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
        if numbers and numbers < self.oldest_version:
            oldest = ".".join(map(str, self.oldest_version))
            raise ImportError(
                f"{self.name} {version} is too old. everycall needs {oldest} or later."
            )

    def part_name(self, part: Part) -> str:
        return f"{type(self).__module__.rpartition('.')[0]}.{part}"

    def part(self, part: Part) -> ModuleType:
        return importlib.import_module(self.part_name(part))

    def recording(self, call: Callable[[], Any], ran: Counter[str], options: set[str]) -> Any:
        """What `call()` returns. The operators that it runs, if any, are counted in `ran`."""
        has_operators = "operators" in self.parts
        return self.part("operators").record(call, ran, options) if has_operators else call()

    def dry_run(self, call: Callable[[], Any], ran: Counter[str], options: set[str]) -> bool:
        """Like `recording`, but computes nothing. False if that cannot tell whether it works."""
        return self.compiles_each_try and bool(self.part("operators").trace(call, ran, options))

    def compiling_quickly(self) -> contextlib.AbstractContextManager[None]:
        """A block that spares effort on code that runs once. A crash in it proves nothing."""
        return contextlib.nullcontext()

    def elements_made(self, call: Callable[[], Any]) -> int:
        """By a call: in its result, and on the way if the framework shows that."""
        result = call()
        tensors = filter(self.is_tensor, result if isinstance(result, (list, tuple)) else [result])
        return sum(math.prod(filter(None, self.describe(each)[0])) for each in tensors)

    # Looking at live objects

    def is_tensor(self, value: object) -> bool:
        types = tuple(filter(None, map(already_loaded, self.tensor_types)))
        return isinstance(value, types)

    def is_plain_tensor(self, value: object) -> bool:
        """Whether it is dense and nothing special, like the tensors that `spell` makes."""
        return isinstance(value, tuple(filter(None, map(already_loaded, self.tensor_types[:1]))))

    def is_packed(self, tensor: Any) -> bool:
        """Whether a plain tensor is contiguous."""
        return True

    def is_tensor_type(self, name: str) -> bool:
        """Whether this is the class of the tensors that `spell` makes."""
        return name in self.tensor_types[:1]

    def describe(self, tensor: Any) -> tuple[list[int | None], str]:
        """A tensor's shape and the name of its dtype."""
        return list(tensor.shape), str(tensor.dtype)

    def is_finite(self, tensor: Any) -> bool:
        """Also forces a lazy result, so that its errors come out."""
        numpy = importlib.import_module("numpy")
        array = numpy.asarray(tensor)
        if array.dtype.kind == "V" and array.dtype.names is None and "float" in array.dtype.name:
            array = array.astype("float32")
        return array.dtype.kind not in "fc" or bool(numpy.isfinite(array).all())

    def module_base(self, cls: type) -> type | None:
        bases = filter(None, map(already_loaded, self.module_types))
        return next((base for base in bases if issubclass(cls, base)), None)

    def defines_forward(self, cls: type) -> bool:
        """Containers and value types derive from a module base and compute nothing."""
        base = self.module_base(cls)
        below = [parent for parent in cls.__mro__ if base and parent not in base.__mro__]
        hooks = {*self.forward_methods, "__call__"}
        return any(hook in vars(parent) for parent in below for hook in hooks)

    def module_call(self, module: Any) -> ModuleCall:
        return ModuleCall(attribute_of(module, self.forward_methods[0]))

    def in_place_of_forward(self, cls: type) -> list[str]:
        """The public methods of a module whose forward pass is None, or that refuses any call."""
        base = self.module_base(cls)
        reads = attribute_of(attribute_of(cls.__call__, "__code__"), "co_names")
        if callable(getattr(cls, self.forward_methods[0], len)) and reads != ("RuntimeError",):
            return []
        own = (name for name in dir(cls) if not name.startswith("_") and not hasattr(base, name))
        return [name for name in own if inspect.isfunction(getattr(cls, name, None))]

    def applied_by(self, cls: type) -> tuple[str, Any] | None:
        """For a class that is used without an instance: its class method, and what that runs."""
        return None

    def weight_count(self, module: Any) -> int:
        """How many numbers a module holds, which stands for what it costs to build and run."""
        return 0

    def input_shape(self, module: Any) -> Shape | None:
        """An input that suits a module's first weights, if it has any yet."""
        return None

    def signatures(self, target: Any) -> list[Signature]:
        """The parameters of a callable, where the framework has its own record of them."""
        return []

    # The state of the process

    def seed(self, seed: int) -> None:
        """Seed the framework's global generator, if it has one."""

    def random_state(self) -> object:
        """Something that changes whenever the global generator is drawn from."""
        return None

    def settings(self) -> dict[str, object]:
        """The global settings that change what later calls do."""
        return {}

    def has_computed(self) -> bool:
        """Whether it has started threads, without which a forked process would hang."""
        return False
