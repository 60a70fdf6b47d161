"""How TensorFlow code makes a tensor."""

from everycall.lib_scraping.calls.values import Shape
from everycall.lib_scraping.frameworks.spelling import Spelling, signed_range


class TensorFlowSpelling(Spelling):
    prefix = "tf"
    dtypes = (
        *("float32", "float64", "float16", "bfloat16", "complex64", "complex128"),
        *("int32", "int64", "int8", "uint8", "bool"),
    )

    def random(self, shape: Shape, dtype: str) -> str:
        if dtype in ("int32", "int64"):
            return f"tf.random.uniform({shape}, 0, 2, tf.{dtype})"
        if "float" in dtype:
            return f"tf.random.uniform({shape}{self.dtype_argument(dtype)})"
        return (
            f"tf.cast({self.random(shape, 'int32' if 'int' in dtype else 'float32')}, tf.{dtype})"
        )

    def constant(self, items: object, dtype: str) -> str:
        return f"tf.constant({items}{self.dtype_argument(dtype, literal=True)})"

    def reshape(self, code: str, shape: Shape) -> str:
        return f"tf.reshape({code}, {shape})"

    def count_up(self, size: int, dtype: str) -> str:
        return super().count_up(size, dtype).replace("arange", "range")

    def identity(self, shape: Shape, dtype: str) -> str:
        columns = f", {shape[-1]}" * (shape[-1] != shape[-2])
        batch = f", batch_shape={shape[:-2]}" * (len(shape) > 2)
        return f"tf.eye({shape[-2]}{columns}{batch}{self.dtype_argument(dtype)})"

    def signed(self, shape: Shape, dtype: str) -> str:
        if "complex" in dtype:
            part = self.signed(shape, "float32" if dtype == "complex64" else "float64")
            return f"tf.complex({part}, {part})"
        if "int" not in dtype:
            return f"tf.random.normal({shape}{self.dtype_argument(dtype)})"
        code = f"tf.random.uniform({shape}, {signed_range(dtype)}, tf.int32)"
        return code if dtype == "int32" else self.cast(code, dtype)

    def cast(self, code: str, dtype: str) -> str:
        return f"tf.cast({code}, {self.dtype(dtype)})"

    def special_number(self, word: str) -> str:
        return f"float({word!r})"
