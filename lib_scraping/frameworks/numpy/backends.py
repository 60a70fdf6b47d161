"""NumPy, which has no backend but a user's own."""

from typing import Any

import numpy as np


def elements(value: Any) -> Any:
    array = value.filled() if np.ma.isMaskedArray(value) else np.asarray(value)
    return array.reshape(-1).tolist()
