"""The whole search, on a small library with known answers."""

import pytest

from tests.packages import Project, code_of

SOURCE = '''
import abc, argparse, dataclasses, enum, os, random, warnings
from typing import Literal, Protocol
from types import MappingProxyType
import numpy as np

class Mode(enum.Enum):
    FAST = "fast"

class Scaler(Protocol):
    def scale(self, x): ...

@dataclasses.dataclass
class Lens:
    width: int
    mode: Mode

class Camera:
    def __init__(self, lens: Lens): self.lens = lens

def documented(x, secret):
    """
    >>> x = np.arange(4)
    >>> key = "open" + "sesame"
    >>> y = documented(x, key)
    """
    assert len(secret) == 10
    return x

def stores(x, folder):
    """
    >>> stores(np.ones(2), tempfile.gettempdir())
    """
    if x.ndim != 2: raise ValueError("expected 2D input")
    assert os.path.isabs(folder)

def unified(points, matrix):
    """
    Args:
        points: array of shape (B, N, 5).
        matrix: array of shape (B, 5, K).
    """
    return points @ matrix

def chosen(x: np.ndarray, how: Literal["left", "right"], keepdims: bool):
    return {"left": x, "right": -x}[how]

class Operator(abc.ABC):
    @abc.abstractmethod
    def size(self): ...
class Wrapper(Operator):
    def __init__(self, inner: Operator): self.size = inner.size
    size = None
class Add(Wrapper): pass
class Div(Wrapper): pass
class Neg(Wrapper): pass
class MatrixOperator(Operator):
    def size(self): return 1

def measured(operator: Operator): return operator.size()
def encode_tag(number: int): return f"<{number}>"
def decode_tag(text: str): return int(text.removeprefix("<").index(">"))
def composed(camera: Camera): return camera.lens.mode.value
def writes(path: str): open(path, "x").close()
class Baton:
    def __init__(self, name: str): self.name = name
    def take(self): open(self.name, "x").close()

def parses(): return argparse.ArgumentParser().parse_args()
class Touchy:
    def __getattr__(self, name): raise RuntimeError(name)
    def __call__(self, x): return x

class Lazy(Scaler): pass
def unbound(self: Scaler, other: "Wrapper"): pass
def forwards(x: int, **options): return options["num_classes"]
def finite(x): return np.arccosh(x)
def returns_a_function(factor: float): return lambda x: x * factor
def lucky(x):
    if np.random.rand() < 0.3 and x.ndim != 4: raise ValueError("expected 4D input")
    return x
def seldom_unlucky(x):
    np.random.rand()
    seldom_unlucky.flat_runs += x.ndim != 4
    if x.ndim != 4 and seldom_unlucky.flat_runs > 20: raise ValueError("expected 4D input")
seldom_unlucky.flat_runs = 0
warnings.filterwarnings("ignore", "a pattern, which only text can be matched with", append=True)
def warns(x: np.ndarray): warnings.warn(x)
def lazy():
    raise RuntimeError("fails once it is asked")
    yield
def removed(): raise RuntimeError("This function was removed in 2.0")
def names_a_base(x): raise ValueError("x must be an AbstractSolver")
def on_gpu(x): raise RuntimeError("No CUDA GPUs are available")
def shared(a, b): raise ValueError("a and b must be the same object")
def needs_more(): import not_installed
'''


@pytest.fixture(scope="module")
def entries(everycall, tmp_path_factory):
    return Project(everycall, tmp_path_factory.mktemp("lab"), "lab", {"lab.py": SOURCE}).scrape()


@pytest.mark.parametrize(
    ("name", "code", "source"),
    [
        ("documented", "documented(np.arange(4.0), 'open' + 'sesame')", "docstring"),
        ("stores", "stores(np.random.rand(1, 2) + 1, gettempdir())", "repair"),
        ("unified", "unified(np.random.randn(2, 8, 5), np.random.randn(2, 5, 3))", "signature"),
        ("chosen", "chosen(np.random.randn(2, 3), 'left', False)", "signature"),
        ("composed", "composed(Camera(Lens(8, Mode.FAST)))", "signature"),
        ("measured", "measured(MatrixOperator())", "signature"),
        ("decode_tag", "decode_tag(encode_tag(2))", "sibling"),
        ("Mode", "Mode('fast')", "signature"),
        ("writes", "writes('writes.txt')", "signature"),
        ("Baton.take", "Baton('Baton_take').take()", "signature"),
        ("forwards", "forwards(2, num_classes=3)", "repair"),
        ("finite", "finite(np.random.rand(2, 3) + 1)", "repair"),
        ("returns_a_function", "returns_a_function(2.0)(np.random.randn(2, 3))", "signature"),
        ("seldom_unlucky", "seldom_unlucky(np.random.randn(2, 3, 8, 8))", "repair"),
        ("lucky", "lucky(np.random.randn(2, 3, 8, 8))", "repair"),
    ],
)
def test_the_call_found(entries, name, code, source):
    entry = entries[f"lab.{name}"]
    assert (code_of(entry), entry["calls"][0]["source"]) == (code, source)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Scaler", "abstract"),
        ("lazy", "no arguments found"),
        ("names_a_base", "no arguments found"),
        ("parses", "exited"),
        ("removed", "removed"),
        ("on_gpu", "needs a GPU"),
        ("shared", "arguments must share a value"),
        ("needs_more", "needs another package"),
    ],
)
def test_the_reason_given(entries, name, reason):
    assert entries[f"lab.{name}"]["reason"] == reason


def test_a_call_that_fails_under_a_readers_warning_filters_is_not_catalogued(entries):
    assert "np.random" not in str(entries["lab.warns"].get("calls"))


def test_a_standard_type_that_builtins_does_not_name_is_not_the_librarys(entries):
    assert "lab.MappingProxyType" not in entries


def test_no_oddity_stops_the_search_itself(entries):
    assert [
        name for name in entries if entries[name].get("reason") == "could not be inspected"
    ] == []
