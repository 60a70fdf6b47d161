"""NumPy."""

from lib_scraping.calls.values import Code, Shape
from lib_scraping.frameworks.base import Framework, sizes


class NumPy(Framework):
    name = "numpy"
    prefix = "np"
    tensor_types = ("numpy.ndarray", "numpy.generic")
    aliases = {"np": "numpy"}
    default_integer = "int64"
    special_values = {
        r"bit_?generator": [Code("np.random.PCG64(0)")],
        r"^rng$|generator": [Code("np.random.default_rng(0)")],
        r"ufunc": [Code("np.add")],
    }
    special_tensors = {
        r"masked": ["np.ma.masked_less({}, 0.2)"],
        r"datetime|\bdates?\b|busday": ["({} * 9).astype('datetime64[D]')"],
    }

    def random(self, shape: Shape, dtype: str) -> str:
        if "int" in dtype:
            return f"np.random.randint(0, 2, {shape}{self.dtype_argument(dtype, literal=True)})"
        floats = f"np.random.rand({sizes(shape)})"
        return floats if dtype in ("float32", "float64") else f"{floats}.astype(np.{dtype})"

    def seed(self, seed: int) -> None:
        self.module.random.seed(seed)

    def random_state(self) -> object:
        return self.module.random.get_state()[2]

    def settings(self) -> dict[str, object]:
        return {**self.module.geterr(), **self.module.get_printoptions()}
