"""How Torch code makes a tensor."""

from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import Shape, Tensor
from everycall.lib_scraping.frameworks.spelling import Spelling, signed_range, sizes


class TorchSpelling(Spelling):
    prefix = "torch"
    default_integer = "int64"
    dtypes = (
        *("float32", "float64", "float16", "bfloat16", "complex64", "complex128"),
        *("int64", "int32", "int16", "int8", "uint8", "bool"),
    )
    layouts = ("transposed", "sliced", "expanded", "channels last")

    def random(self, shape: Shape, dtype: str) -> str:
        if "int" in dtype:
            return f"torch.randint(0, 2, {shape}{self.dtype_argument(dtype, literal=True)})"
        return f"torch.rand({sizes(shape)}{self.dtype_argument(dtype)})"

    def constant(self, items: object, dtype: str) -> str:
        return f"torch.tensor({items}{self.dtype_argument(dtype, literal=True)})"

    def repeat(self, code: str, times: Shape) -> str:
        return f"{code}.repeat({sizes(times)})"

    def signed(self, shape: Shape, dtype: str) -> str:
        if "int" in dtype:
            typed = self.dtype_argument(dtype, literal=True)
            return f"torch.randint({signed_range(dtype)}, {shape}{typed})"
        return f"torch.randn({sizes(shape)}{self.dtype_argument(dtype)})"

    def cast(self, code: str, dtype: str) -> str:
        return f"{atom(code)}.to({self.dtype(dtype)})"

    def laid_out(self, tensor: Tensor) -> str:
        def dense(*shape: int) -> str:
            return atom(self.dense(tensor.but(shape=shape)))

        # Random or equal elements can come in any order, and others must keep their places.
        shape, is_random = tensor.shape, tensor.fill in ("random", "signed", "zeros", "ones")
        if tensor.layout == "transposed":
            swapped = dense(*shape[:-2], *shape[:-3:-1])
            return f"{swapped}.mT" if is_random else f"{dense(*shape)}.mT.contiguous().mT"
        if tensor.layout == "sliced":
            doubled = dense(*shape[:-1], 2 * shape[-1])
            return (
                f"{doubled if is_random else dense(*shape) + '.repeat_interleave(2, -1)'}[..., ::2]"
            )
        if tensor.layout == "expanded":
            first = dense(1, *shape[1:]) if is_random else f"{dense(*shape)}[:1]"
            return f"{first}.expand({sizes(shape)})"
        return f"{dense(*shape)}.to(memory_format=torch.channels_last{'_3d' * (len(shape) == 5)})"

    def on_device(self, code: str, device: str) -> str:
        return f"{atom(code)}.to({device!r})"
