"""NumPy, which has no backend but a user's own."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from everycall.lib_scraping.calls.trees import mapped


def elements(value: Any) -> Any:
    array = value.filled() if np.ma.isMaskedArray(value) else np.asarray(value)
    return array.reshape(-1).tolist()


def like(x: Any, numbers: Any) -> Any:
    return np.array(numbers, x.dtype).reshape(x.shape)


@contextlib.contextmanager
def in_float64(call: Any, inputs: Any) -> Iterator[Any]:
    def widened(x: Any) -> Any:
        is_inexact = isinstance(x, np.ndarray) and x.dtype.kind in "fc"
        return x.astype(np.promote_types(x.dtype, "float64")) if is_inexact else x

    yield call, mapped(widened, inputs)
