"""Stands in for a framework in an environment that has none: tensors are nested lists."""

from everycall.lib_scraping.calls.values import Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.frameworks.spelling import nested


class Plain(Framework):
    name = "builtins"
    tensor_types = ()
    parts = ()

    def dtype(self, name: str) -> str:
        return name.rstrip("0123456789")

    def dense(self, tensor: Tensor) -> str:
        return nested(tuple(min(size, 4) for size in tensor.shape[:3]), 0.5)

    def special_number(self, word: str) -> str:
        return f"float({word!r})"
