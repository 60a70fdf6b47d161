"""NumPy, which has no backend but a user's own."""

from typing import Any

import numpy as np

IMPORT, SEED = "import numpy as np", "np.random.seed(seed)"
BASE, METHOD = "", "__call__"


def elements(value: Any) -> Any:
    array = value.filled() if np.ma.isMaskedArray(value) else np.asarray(value)
    return array.reshape(-1).tolist()
