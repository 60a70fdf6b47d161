"""NumPy, which has no backend but a user's own."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from everycall.lib_scraping.calls.trees import mapped

TRAITS = {
    "breaks ties freely": r"argsort (?!.*kind=(stable|mergesort)|.*stable=True)|argpartition ",
    "decomposes": r"(svd|eig(vals)?h?|qr|schur|hessenberg) ",
    "solves": r"(svd|eig(vals)?h?|qr|schur|hessenberg|lu|cholesky|p?inv|solve|lstsq"
    r"|(slog)?det|_raw_fft) ",
    "accumulates": r"(reduce|accumulate|(cum)?(sum|prod)|mean|dot|einsum|convolve|correlate) ",
    "casts": r"astype ",
}


def record(call: Callable[[], Any], ran: Counter[str], options: set[str]) -> Any:
    """NumPy has no operators to record. Its functions and SciPy's stand in, but for the ufuncs."""

    def note(frame: Any, event: str, function: Any) -> None:
        if event == "c_call" and isinstance(function.__self__, (np.ndarray, np.ufunc)):
            ran[function.__name__] += 1
        elif event == "call" and frame.f_globals.get("__name__", "").startswith(("numpy", "scipy")):
            ran[name := frame.f_code.co_name] += 1
            given = frame.f_locals.items()
            options.update(f"{name} {key}={x}" for key, x in given if type(x) in (bool, str))

    sys.setprofile(note)
    try:
        return call()
    finally:
        sys.setprofile(None)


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
