"""The ways to run a PyTorch call other than eagerly."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from everycall.lib_scraping.calls.trees import flat, mapped, replaced

# The docs promise the first index of `argmax`, `max` and their like, and of a stable sort.
TRAITS = {
    "breaks ties freely": r"aten\._?(sort(?!.*stable=True)|topk|kthvalue|(nan)?median|mode"
    r"|cumm(ax|in)|\w*max_pool|unique)",
    "decomposes": r"aten\._?(linalg_(svd|eig|qr)|geqrf)",
    "solves": r"aten\._?(linalg_(?!cross|vector_norm)|fft_|cholesky|triangular_solve|geqrf|ormqr)",
    "accumulates": r"aten\._?(\w*(sum|prod|mean|mm|mv|dot|norm|dist|loss|convolution|avg_pool)"
    r"|\w*attention|var|std|trace|addr|trilinear|upsample|grid_sampler|col2im|embedding_bag"
    r"|(scatter|index)_(add|reduce))",
    "scatters": r"aten\._?(scatter_?\.(?!.*reduce)|index_copy|max_unpool"
    r"|\w*put(?!.*accumulate=True))",
    "writes by strides": r"aten\.as_strided_scatter",
    "reinterprets": r"aten\.view(_copy)?\.dtype",
    "hides an alias": r"aten\.unsafe_",
    "reads values": r"aten\._?(local_scalar_dense|nonzero\.|unique|masked_select|bincount|equal"
    r"|allclose|is_nonzero|repeat_interleave\.Tensor|one_hot)",
    "casts": r"aten\.(_to_copy|copy_)\.",
    "has a gradient of its own choice": r"aten\._?(embedding.*(padding_idx=|freq=True)"
    r"|linalg_.*(full_matrices=True|mode=complete))",
}


def elements(value: Any) -> Any:
    tensor = torch.as_tensor(value).detach()
    if tensor.is_meta:
        return []
    if tensor.is_nested:
        return [element for row in tensor.unbind() for element in elements(row)]
    dense = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    return dense.reshape(-1).resolve_conj().resolve_neg().tolist()


def like(x: Any, numbers: Any) -> Any:
    return torch.empty_like(x).copy_(torch.tensor(numbers, dtype=x.dtype).reshape(x.shape))


def under_dynamo(call: Any, examples: Any, dynamic: Any = None) -> Any:
    return torch.compile(call, backend="eager", fullgraph=True, dynamic=dynamic)


def under_export(call: Any, examples: Any) -> Any:
    return torch.export.export(call, examples).module()


def under_inductor(call: Any, examples: Any, dynamic: Any = None) -> Any:
    """`fallback_random` makes it draw the same random numbers as the eager call."""
    torch._dynamo.config.cache_size_limit = 256  # after which a function would run eagerly
    return torch.compile(call, dynamic=dynamic, options={"fallback_random": True})


def under_onnx(call: Any, examples: Any) -> Any:
    """ONNX has no complex numbers, so they come back as pairs."""
    program = torch.onnx.export(call, examples, dynamo=True, verbose=False)

    def run(*inputs: Any) -> Any:
        nodes = {node.name: node for node in program.exported_program.graph.nodes}
        outputs = program.exported_program.graph_signature.user_outputs
        traced = [nodes[name].meta["val"] for name in outputs if name in nodes]
        try:
            results = program(*mapped(torch.Tensor.contiguous, inputs))
        finally:
            program.release()
        if len(traced) != len(results):
            return results
        return [
            torch.view_as_complex(y) if torch.is_tensor(x) and x.is_complex() else y
            for x, y in zip(traced, results, strict=True)
        ]

    return run


def padded(call: Any) -> Any:
    """With one more operator on each result, which changes nothing."""

    def same(y: Any) -> Any:
        return y & y if y.dtype == torch.bool else y if y.is_complex() else y * 1

    class Padded(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.call = call

        def forward(self, *inputs: Any) -> Any:
            return torch.utils._pytree.tree_map_only(torch.Tensor, same, self.call(*inputs))

    return Padded()


def with_kernel(call: Any, operator: str, kernel: Any) -> Any:
    """`aten.add` stands for every overload, and `aten.add.Tensor` for one."""

    class Replacing(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            is_chosen = f"{func}.".startswith(f"{operator}.")
            return (kernel if is_chosen else func)(*args, **(kwargs or {}))

    def run(*inputs: Any) -> Any:
        with Replacing():
            return call(*inputs)

    return run


def on_device(call: Any, inputs: Any, device: str) -> Any:
    seen = set()

    def moved(x: Any) -> Any:
        if torch.is_tensor(x) or isinstance(x, torch.nn.Module):
            return x.to(device)
        if hasattr(x, "__dict__") and not hasattr(x, "__name__") and id(x) not in seen:
            seen.add(id(x))  # such as a distribution, which has no way of its own to be moved
            vars(x).update(mapped(moved, vars(x)))
        return x

    vars(call).update({name: moved(x) for name, x in vars(call).items() if name[0] != "_"})
    return call.to(device), mapped(moved, inputs)


def computing_on(device: str) -> Any:
    """A context in which new tensors are made there, and float32 is not rounded to TF32."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return torch.device(device)


def is_on(x: Any, device: str) -> bool:
    return bool(x.device.type == torch.device(device).type)


@contextlib.contextmanager
def in_float64(call: Any, inputs: Any) -> Iterator[Any]:
    def widened(x: Any) -> Any:
        is_inexact = torch.is_tensor(x) and (x.is_floating_point() or x.is_complex())
        return x.to(torch.promote_types(x.dtype, torch.float64)) if is_inexact else x

    yield call.double(), mapped(widened, inputs)


def is_smooth(x: Any) -> bool:
    """Whether it is a tensor that can be moved by a small step."""
    is_dense = isinstance(x, torch.Tensor) and x.layout == torch.strided and not x.is_nested
    return is_dense and x.dtype in (torch.float32, torch.float64)


def weighted_sum(result: Any) -> Any:
    """Of the finite floats in a result, with weights that all differ."""
    total = torch.zeros(())
    for y in filter(is_smooth, flat(result)):
        weights = torch.arange(y.numel(), device=y.device).mul(1.7).cos().reshape(y.shape)
        total = total + (y.where(y.isfinite(), 0) * weights).sum()
    return total


def gradients_of(function: Any) -> Any:
    """A function that gives the gradient of `weighted_sum` for each float input."""

    def gradients(*inputs: Any) -> Any:
        inputs = mapped(lambda x: x.detach().requires_grad_() if is_smooth(x) else x, inputs)
        points = list(filter(is_smooth, flat(inputs)))
        height = weighted_sum(function(*mapped(lambda x: x * 1 if is_smooth(x) else x, inputs)))
        if not points or not height.requires_grad:
            return list(map(torch.zeros_like, points))
        return list(torch.autograd.grad(height, points, materialize_grads=True))

    return gradients


def parameter_gradients(call: Any, holders: Any) -> Any:
    """Of `weighted_sum(call())`, by name, for the modules among `holders`."""
    modules = [each for each in holders if isinstance(each, torch.nn.Module)]
    named = {
        f"{number}.{name}" if number else name: weight
        for number, module in enumerate(modules)
        for name, weight in module.named_parameters()
        if weight.requires_grad
    }
    if not named or not (height := weighted_sum(call())).requires_grad:
        return {}
    found = torch.autograd.grad(height, [*named.values()], materialize_grads=True)
    return dict(zip(named, found, strict=True))


def weights_as_inputs(call: Any, inputs: Any) -> Any:
    """The call as a function of its trainable weights, and those."""
    named = {name: x.detach() for name, x in call.named_parameters() if x.requires_grad}

    def function(*weights: Any) -> Any:
        buffers = {name: x.clone() for name, x in call.named_buffers()}
        given = buffers | dict(zip(named, weights, strict=True))
        return torch.func.functional_call(call, given, replaced(inputs, -1, None))

    return function, tuple(named.values())


def forward_slope(function: Any, x: Any, direction: Any) -> float:
    with torch.autograd.forward_ad.dual_level():
        moving = torch.autograd.forward_ad.make_dual(x.detach().clone(), direction.clone())
        _, slope = torch.autograd.forward_ad.unpack_dual(weighted_sum(function(moving)))
        return 0.0 if slope is None else float(slope)
