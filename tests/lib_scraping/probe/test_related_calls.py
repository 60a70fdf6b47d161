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

        class Echo:
            def init_state(self): raise RuntimeError("not yet")
            def __call__(self, x: np.ndarray, state): return x + state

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

        def pack_rows(x: np.ndarray): return ("pack" + "ed", x)

        def weigh(x: np.ndarray, packed_weights: np.ndarray):
            assert type(packed_weights[0]) is str
            return x * packed_weights[1]

        class Blend:
            def __init__(self, config):
                self.style = config["style"]
                if self.style == "soft":
                    self.share = 0.5
                else:
                    raise NotImplementedError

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
        ("Echo", f"Echo()({X}, {X})"),
        (
            "pad_to",
            "pad_to(np.random.rand(2, 3), {'check': 442, 'rows': 4, 'columns': {'inner': 5}})",
        ),
        ("decode", "decode(2, encode(np.random.rand(2, 3), 2))"),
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
        ("area", "area({'boxes': "),
        ("weigh", ", pack_rows(np.random."),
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
    assert "shop.Ledger" in names and "shop.sloppy.double" not in names
