"""The ways to run a PyTorch call other than eagerly."""

from typing import Any

import torch


def elements(value: Any) -> Any:
    tensor = torch.as_tensor(value).detach()
    if tensor.is_meta:
        return []
    if tensor.is_nested:
        return [element for row in tensor.unbind() for element in elements(row)]
    dense = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    return dense.reshape(-1).resolve_conj().resolve_neg().tolist()


def under_dynamo(call: Any, inputs: Any) -> Any:
    return torch.compile(call, backend="eager", fullgraph=True)(*inputs)


def under_export(call: Any, inputs: Any) -> Any:
    return torch.export.export(call, inputs).module()(*inputs)


def under_inductor(call: Any, inputs: Any) -> Any:
    return torch.compile(call, backend="inductor")(*inputs)


def under_grad(call: Any, inputs: Any, at: float = 0.0) -> Any:
    distance = torch.tensor(at, requires_grad=True)
    height = along_a_line(call, inputs)(distance)
    if not height.requires_grad:
        return 0.0
    (slope,) = torch.autograd.grad(height, distance, materialize_grads=True)
    return float(slope)


def along_a_line(call: Any, inputs: Any) -> Any:
    """A weighted sum of the outputs, as a function of how far the inputs are moved."""

    def wave(x: Any) -> Any:
        return torch.arange(x.numel(), dtype=x.dtype).mul(1.7).cos().reshape(x.shape)

    def height(distance: Any) -> Any:
        moved = torch.utils._pytree.tree_map(
            lambda x: x + distance * wave(x) if is_smooth(x) else x, inputs
        )
        outputs = filter(is_smooth, torch.utils._pytree.tree_leaves(call(*moved)))
        return sum(((y.double() * wave(y)).sum() for y in outputs), torch.zeros(()))

    return height


def is_smooth(x: Any) -> bool:
    """Whether it is a tensor that can be moved by a small step."""
    is_dense = isinstance(x, torch.Tensor) and x.layout == torch.strided and not x.is_nested
    return is_dense and x.dtype in (torch.float32, torch.float64)
