"""Arguments that cannot be guessed, and come from elsewhere in the library."""

import subprocess
import sys

import pytest

from everycall.lib_scraping.catalog import dil_file
from tests.packages import Project, code_of

FILES = {
    "shop/__init__.py": """
        import numpy as np
        from shop import sloppy

        class Receipt:
            def __new__(cls): raise TypeError("cannot create 'Receipt' instances")
            def total(self): return 7

        class Drawer:
            def __new__(cls): raise TypeError("cannot create 'Drawer' instances")
            def coins(self): return 5

        class Till:
            def pay(self):
                '''Returns:
                    A `Receipt`.
                '''
                return object.__new__(Receipt)
            @property
            def drawer(self) -> Drawer: return object.__new__(Drawer)

        class Shelf:
            def remove(self, item: "Item"):
                if item.shelf is not self: raise ValueError("it does not belong to this shelf")

        class Item:
            def __init__(self, shelf: Shelf): self.shelf = shelf

        class Stopwatch:
            def __enter__(self): return self
            def __exit__(self, *error): self.laps = [0.5]
            def longest(self): return max(self.laps)

        def squash(x, window: int): return x[:1, :1, None]

        def squash_backward(grad_output, input_shape, window: int):
            assert grad_output.shape == (1, 1, 1) and input_shape == (2, 3)

        def area(labelled): return labelled["boxes"][..., 2:].prod()

        class Proxy:
            __class__ = dict

        class Ledger:
            def __init__(self): self.pages = Proxy()
            def add(self, amount): return f"{amount:d}"

        def fetch():
            import urllib.request
            urllib.request.urlopen("http://127.0.0.1:9/")

        def brighten(images):
            '''
            >>> brighten(fetch())
            >>> brighten(fetch()[:2])
            '''
            return images.reshape(-1) * 2

        def pack_rows(x: np.ndarray): return ("pack" + "ed", x)

        def weigh(x: np.ndarray, packed_weights: np.ndarray):
            assert type(packed_weights[0]) is str
            return x * packed_weights[1]

        def detect(x: np.ndarray, preset: str | None = "outdoor"):
            return x * 2 if preset is None else fetch()

        class Blend:
            def __init__(self, config):
                self.style = config["style"]
                if self.style == "soft":
                    self.share = 0.5
                else:
                    raise NotImplementedError

        class Scale:
            factor = None
            def calibrate(self, factor: float):
                self.factor = factor
                return self
            def __call__(self, x: np.ndarray):
                if self.factor is None: raise ValueError("Please, call calibrate.")
                return x * self.factor

        class Echo:
            def init_state(self): raise RuntimeError("not yet")
            def __call__(self, x: np.ndarray, state): return x + state

        def link(first, second):
            assert type(first) is Till and isinstance(second, (Stopwatch,))

        def _sizes(config): return config["rows"], config["columns"]["inner"]

        def pad_to(x: np.ndarray, config):
            assert config.get("check") == sum(map(ord, "shop"))
            return np.resize(x, _sizes(config))

        def pipeline(x: np.ndarray):
            return pad_to(x, {"check": 442, "rows": 4, "columns": {"inner": 5}})

        def encode(x: np.ndarray, key: int): return key, x + key, "packet"

        def decode(key: int, packet):
            assert packet[2] == "pack" + "et" and packet[0] == key
            return packet[1] - key

        def attend(q, k, v): return q * k * v

        def densify(indices: np.ndarray, values: np.ndarray, shape: np.ndarray):
            dense = np.zeros(shape)
            dense[indices[:, 0], indices[:, 1]] = values
            return dense

        class Jitter:
            def draw_offsets(self): return {"by": {"x": 2}}
            def shift(self, x: np.ndarray, offsets): return x + offsets["by"]["x"]

        class Turn:
            def __init__(self, matrix): self.matrix = matrix
            @classmethod
            def identity(cls, dim: int): return cls(np.eye(dim))
    """,
    "shop/sloppy.py": """
        __all__ = ["double", "gone"]
        def double(n: int): return 2 * n
    """,
}
X = "np.random.randn(2, 3)"


@pytest.fixture(scope="module")
def shop(everycall, tmp_path_factory):
    project = Project(everycall, tmp_path_factory.mktemp("shop"), "shop", FILES)
    project.scrape()
    return project


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Receipt.total", "Till().pay().total()"),
        ("Drawer.coins", "Till().drawer.coins()"),
        ("Shelf.remove", "shared = Shelf()\nshared.remove(Item(shared))"),
        (
            "Stopwatch.longest",
            "obj = Stopwatch()\nobj.__enter__()\nobj.__exit__(None, None, None)\nobj.longest()",
        ),
        ("Echo", f"Echo()({X}, {X})"),
        ("link", "link(Till(), Stopwatch())"),
        (
            "pad_to",
            "pad_to(np.random.rand(2, 3), {'check': 442, 'rows': 4, 'columns': {'inner': 5}})",
        ),
        ("decode", "decode(2, encode(np.random.rand(2, 3), 2))"),
        ("attend", f"attend(np.random.rand(2, 3), {X}, {X})"),
        ("densify", "densify(np.array([[0, 0], [1, 2]]), np.random.rand(2), (2, 3))"),
        (
            "Jitter.shift",
            f"obj = Jitter()\nresult = obj.draw_offsets()\nobj.shift({X}, result)",
        ),
        ("Turn.identity", "Turn.identity(1)"),
        ("sloppy.double", "shop.sloppy.double(3)"),
    ],
)
def test_the_call_is_found_and_runs_after_its_setup(shop, name, code):
    entry = shop.entries[f"shop.{name}"]
    assert code_of(entry) == code
    program = "\n".join([*entry["calls"][0]["setup"], code])
    subprocess.run([sys.executable, "-c", program], cwd=shop.source, check=True)


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("squash_backward", "squash_backward(squash("),
        ("area", "area({'boxes': "),
        ("Scale", "Scale().calibrate(2.0)(np.random."),
        ("weigh", ", pack_rows(np.random."),
        ("detect", ", preset=None)"),
        ("Blend", "Blend({'style': 'soft'})"),
        ("Ledger.add", "Ledger().add("),  # an attribute that only claims to be a dict
        ("brighten", "brighten(np.random."),  # its examples download their data
    ],
)
def test_what_an_error_or_a_name_gives_away_is_used(shop, name, part):
    assert part in code_of(shop.entries[f"shop.{name}"])


def test_a_call_learnt_from_a_caller_says_so(shop):
    assert shop.entries["shop.pad_to"]["calls"][0]["source"] == "caller"


def test_a_name_that_no_star_import_reaches_stays_out_of_the_dil(shop):
    stored = dil_file.decode((shop.out / "shop/shop_non_tensor.dil").read_bytes(), "shop")
    names = {entry.name for entry in stored}
    assert "shop.link" in names and "shop.sloppy.double" not in names
