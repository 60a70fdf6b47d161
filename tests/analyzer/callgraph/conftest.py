from textwrap import dedent

import pytest

from everycall.graph import Settings, build

LAYERS = {
    "layers/__init__.py": "from .core import Layer\nfrom .dense import *\n",
    "layers/core.py": """
        class Layer:
            def __call__(self, x):
                return self.forward(x)

            def forward(self, x):
                raise NotImplementedError
    """,
    "layers/dense.py": """
        from .core import Layer
        from . import ops

        class Dense(Layer):
            def __init__(self):
                self.reset()

            def reset(self):
                ops.fill()

            def forward(self, x):
                return ops.matmul(x)

        class Sparse(Layer):
            def forward(self, x):
                return ops.gather(x.indices())
    """,
    "layers/ops.py": """
        def fill(): _check()
        def matmul(x): return deep(x)
        def gather(x): return x
        def deep(x): return x
        def _check(): pass
        def ping(): pong()
        def pong(): ping()
    """,
}


@pytest.fixture
def write(tmp_path):
    """Write files, given as text or bytes by relative path, and return their folder."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return tmp_path

    return write


@pytest.fixture
def script(write):
    """The graph of a `main.py` with this text, beside any other files."""

    def analyze(text, others=None, **settings):
        folder = write({"main.py": text, **(others or {})})
        return build(Settings(ext=folder / "main.py", **settings))

    return analyze


@pytest.fixture
def layers(write):
    """The folder of a small library whose layers are called as torch's are."""
    return write(LAYERS) / "layers"
