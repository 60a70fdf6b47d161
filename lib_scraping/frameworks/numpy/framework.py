"""NumPy."""

import tracemalloc
from collections.abc import Callable
from typing import Any

from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.frameworks.numpy.spelling import NumPySpelling


class NumPy(NumPySpelling, Framework):
    name = "numpy"
    oldest_version = (1, 23)
    tensor_types = ("numpy.ndarray", "numpy.generic")
    aliases = {"np": "numpy"}
    import_line, seed_line = "import numpy as np", "np.random.seed(seed)"
    packed, displaced = "{}.copy()", "np.flip(np.flip({}).copy())"
    assigning, writes_in_place, writes_inputs = "{0}[{1}] = {2}", True, True
    special_values = {
        r"bit_?generator": [Code("np.random.PCG64(0)")],
        r"^rng$|generator": [Code("np.random.default_rng(0)")],
        r"ufunc": [Code("np.add")],
    }
    special_tensors = {
        r"masked": ["np.ma.masked_less({}, 0.2)"],
        r"datetime|\bdates?\b|busday": ["({} * 9).astype('datetime64[D]')"],
    }

    def is_packed(self, tensor: Any) -> bool:
        return bool(tensor.flags.c_contiguous)

    def seed(self, seed: int) -> None:
        self.module.random.seed(seed)

    def random_state(self) -> object:
        return self.module.random.get_state()[2]

    def settings(self) -> dict[str, object]:
        return {**self.module.geterr(), **self.module.get_printoptions()}

    def elements_made(self, call: Callable[[], Any]) -> int:
        """NumPy tells `tracemalloc` of its arrays. Python's own small objects are rounded away."""
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1] // 32768 * 4096
        finally:
            tracemalloc.stop()


ADAPTER = NumPy()
