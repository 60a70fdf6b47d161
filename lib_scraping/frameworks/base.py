"""What an adapter says about its framework. Only the first few attributes have no default."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lib_scraping.calls.names import already_loaded, attribute_of
from lib_scraping.calls.signature import Signature
from lib_scraping.calls.values import Code, Record, Shape, Tensor, Value


class ModuleCall(NamedTuple):
    """How to run a constructed module: `module.method(*leading, <what forward takes>)`."""

    forward: Any
    method: str = ""
    leading: tuple[str, ...] = ()


class Framework:
    """An adapter imports its framework only inside methods: the tool reads its attributes."""

    name: str
    """The name under which it is imported."""
    prefix: str
    """What code writes before `zeros`, `eye` and the dtypes."""
    tensor_types: tuple[str, ...]
    module_types: tuple[str, ...] = ()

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
    special_values: Mapping[str, Sequence[Value]] = {}
    """Values for a parameter whose name or type, in lower case, matches the pattern."""
    special_tensors: Mapping[str, Sequence[str]] = {}
    """Code to wrap a tensor in when a name or an error, in lower case, matches the pattern."""
    channels_last = False
    tries = 400
    """How many tries a search may spend on one callable."""
    slow_to_start = False
    """Whether its first operation in a process costs so much that workers must be reused."""
    slow_imports: tuple[str, ...] = ()
    """Modules that it imports on first use, in seconds that each new worker would spend again."""

    @property
    def module(self) -> Any:
        return importlib.import_module(self.name)

    # Spelling values as code

    def spell(self, value: Value) -> str:
        """An expression for a value."""
        if isinstance(value, Code):
            return value.text
        if isinstance(value, Tensor):
            dense = self.dense(value)
            is_sum = not dense.endswith(")") and value.wrap.startswith("{}.")
            return value.wrap.replace("{}", f"({dense})" if is_sum else dense)
        if isinstance(value, Record):
            return f"{value.maker}({', '.join(f'{k}={self.spell(v)}' for k, v in value.items())})"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{k!r}: {self.spell(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.spell, value))}]"
        if isinstance(value, tuple):
            return f"({', '.join(map(self.spell, value))}{',' * (len(value) == 1)})"
        return repr(value)

    def dtype(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def random(self, shape: Shape, dtype: str) -> str:
        """Code for floats in [0, 1), or integers in {0, 1}."""
        raise NotImplementedError

    def constant(self, items: object, dtype: str) -> str:
        return f"{self.prefix}.array({items}{self.dtype_argument(dtype, literal=True)})"

    def reshape(self, code: str, shape: Shape) -> str:
        return f"{code}.reshape({', '.join(map(str, shape))})"

    def count_up(self, size: int, dtype: str) -> str:
        stop = float(size) if "float" in dtype else size
        return f"{self.prefix}.arange({stop}{self.dtype_argument(dtype, literal=True)})"

    def identity(self, shape: Shape, dtype: str) -> str:
        sides = shape[-1] if shape[-1] == shape[-2] else f"{shape[-2]}, {shape[-1]}"
        eye = f"{self.prefix}.eye({sides}{self.dtype_argument(dtype)})"
        return self.repeat(eye, (*shape[:-2], 1, 1)) if len(shape) > 2 else eye

    def repeat(self, code: str, times: Shape) -> str:
        return f"{self.prefix}.tile({code}, {times})"

    default_integer = "int32"

    def dtype_argument(self, dtype: str, literal: bool = False) -> str:
        """`, dtype=...` unless it goes without saying. A `literal` shows its own kind."""
        implied = (self.default_integer, "bool") if literal else ()
        return "" if dtype in ("float32", *implied) else f", dtype={self.dtype(dtype)}"

    def dense(self, tensor: Tensor) -> str:
        shape, dtype, fill = tensor.shape, tensor.dtype, tensor.fill
        if dtype == "string":
            return self.constant(nested(shape, "1"), "float32")
        number: type = bool if dtype == "bool" else int if "int" in dtype else float
        level = {"zeros": 0, "ones": 1, "twos": 2}.get(fill)
        if not shape:
            scalar = {"above one": 2, "random": 0.5 if number is float else 1}.get(fill, level)
            return self.constant(number(scalar or 0), dtype)
        if fill == "identity" and len(shape) > 1:
            return self.identity(shape, dtype)
        if fill == "range" and number is not bool:
            counted = self.count_up(tensor.size, dtype)
            return self.reshape(counted, shape) if len(shape) > 1 else counted
        if number is not float and len(shape) == 1 and 0 < shape[0] <= 6:
            first, rest = (2, 3) if fill == "above one" else (0, 1)
            items = [first, *[rest] * (shape[0] - 1)] if level is None else [level] * shape[0]
            return self.constant([number(item) for item in items], dtype)
        if level is not None:
            made = (
                f"{self.prefix}.{'ones' if level else 'zeros'}({shape if shape[1:] else shape[0]}"
            )
            return f"{made}{self.dtype_argument(dtype)})" + " * 2" * (level == 2)
        if number is bool:
            return f"{self.random(shape, 'float32')} > 0.5"
        return self.random(shape, dtype) + " + 1" * (fill == "above one")

    # Looking at live objects

    def is_tensor(self, value: object) -> bool:
        types = tuple(filter(None, map(already_loaded, self.tensor_types)))
        return isinstance(value, types)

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
        """The public methods of a module that has set its forward pass to None or the like."""
        base = self.module_base(cls)
        if callable(getattr(cls, self.forward_methods[0], len)):
            return []
        own = (name for name in dir(cls) if not name.startswith("_") and not hasattr(base, name))
        return [name for name in own if inspect.isfunction(getattr(cls, name, None))]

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


def nested(shape: Shape, item: object) -> str:
    return f"[{', '.join([nested(shape[1:], item)] * shape[0])}]" if shape else repr(item)


def sizes(shape: Shape) -> str:
    """`2, 3`, for functions that take a shape as separate arguments."""
    return ", ".join(map(str, shape))
