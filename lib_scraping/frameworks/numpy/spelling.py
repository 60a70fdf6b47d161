"""How NumPy code makes a tensor."""

from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import Shape, Tensor
from everycall.lib_scraping.frameworks.spelling import Spelling, signed_range, sizes


class NumPySpelling(Spelling):
    prefix = "np"
    default_integer = "int64"
    dtypes = (
        *("float64", "float32", "float16", "complex128", "complex64"),
        *("int64", "int32", "int8", "uint8", "bool"),
    )
    layouts = ("transposed", "sliced", "expanded")

    def random(self, shape: Shape, dtype: str) -> str:
        if "int" in dtype:
            return f"np.random.randint(0, 2, {shape}{self.dtype_argument(dtype, literal=True)})"
        floats = f"np.random.rand({sizes(shape)})"
        return floats if dtype in ("float32", "float64") else f"{floats}.astype(np.{dtype})"

    def signed(self, shape: Shape, dtype: str) -> str:
        code = drawn_around_zero(shape, dtype)
        return (
            code
            if dtype in ("float32", "float64", "complex128", "int64")
            else self.cast(code, dtype)
        )

    def dense(self, tensor: Tensor) -> str:
        code = super().dense(tensor)
        is_widened = tensor.dtype == "float32" and "np.float32" not in code
        return self.cast(code, "float32") if tensor.is_exact and is_widened else code

    def laid_out(self, tensor: Tensor) -> str:
        code = self.dense(tensor)
        if tensor.layout == "expanded":
            return f"np.broadcast_to({atom(code)}[:1], {tensor.shape})"
        if tensor.layout == "sliced":
            return f"np.repeat({code}, 2, -1)[..., ::2]"
        return f"np.asfortranarray({code})"


def drawn_around_zero(shape: Shape, dtype: str) -> str:
    if "int" in dtype:
        return f"np.random.randint({signed_range(dtype)}, {shape})"
    normal = f"np.random.randn({sizes(shape)})"
    return f"{normal} + 1j * {normal}" if "complex" in dtype else normal
