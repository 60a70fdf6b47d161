"""How MLX code makes a tensor. It names `mlx.core` in full, since no `.dil` reader binds `mx`."""

from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import Shape, Tensor
from everycall.lib_scraping.frameworks.spelling import Spelling, signed_range


class MlxSpelling(Spelling):
    prefix = "mlx.core"
    dtypes = (
        *("float32", "float64", "float16", "bfloat16", "complex64"),
        *("int32", "int64", "int16", "int8", "uint64", "uint32", "uint16", "uint8", "bool"),
    )
    layouts = ("transposed", "sliced", "expanded")

    def dtype(self, name: str) -> str:
        return super().dtype("bool_" if name == "bool" else name)

    def random(self, shape: Shape, dtype: str) -> str:
        if "int" in dtype:
            return self._drawn("randint", f"0, 2, {shape}", dtype)
        return self._drawn("uniform", f"shape={shape}", dtype)

    def signed(self, shape: Shape, dtype: str) -> str:
        if "int" in dtype:
            return self._drawn("randint", f"{signed_range(dtype)}, {shape}", dtype)
        if "complex" in dtype:
            return f"{self.signed(shape, 'float32')} + 1j * {self.signed(shape, 'float32')}"
        return self._drawn("normal", str(shape), dtype)

    def _drawn(self, distribution: str, arguments: str, dtype: str) -> str:
        # Its generators refuse some dtypes, and a cast takes them all.
        code = f"mlx.core.random.{distribution}({arguments})"
        return code if dtype in ("float32", "int32") else self.cast(code, dtype)

    def count_up(self, size: int, dtype: str) -> str:
        if "complex" in dtype:
            return self.cast(self.count_up(size, "float32"), dtype)
        return super().count_up(size, dtype)

    def identity(self, shape: Shape, dtype: str) -> str:
        code = super().identity(shape, "float32")
        return code if dtype == "float32" else self.cast(code, dtype)

    def laid_out(self, tensor: Tensor) -> str:
        code = self.dense(tensor)
        if tensor.layout == "expanded":
            return f"mlx.core.broadcast_to({atom(code)}[:1], {tensor.shape})"
        if tensor.layout == "sliced":
            return f"mlx.core.repeat({code}, 2, -1)[..., ::2]"
        return f"mlx.core.contiguous({atom(code)}.swapaxes(-1, -2)).swapaxes(-1, -2)"

    def on_device(self, code: str, device: str) -> str:
        """All devices share one memory: an operation has a device, and an array has none."""
        return code
