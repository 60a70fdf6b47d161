"""The environment variables of a probe: a list of harmless ones, never the user's whole set."""

import os
import site
from collections.abc import Mapping, Sequence
from pathlib import Path

from everycall.lib_scraping import frameworks

DECIDING = ("OPENBLAS_CORETYPE", "KERAS_BACKEND", "CC", "CXX")
"""Those that are passed on and can change a result."""
_PASSED_ON = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "PYTHONNOUSERSITE"),
    *(*DECIDING, "OPENBLAS_L2_SIZE", "EVERYCALL_TRACEBACK"),
)


def importing_from(
    folders: Sequence[Path | None], variables: Mapping[str, str] | None
) -> dict[str, str]:
    """The variables, with a checkout's folders ahead of all else on the search path."""
    added = dict(variables or {})
    if any(folders):
        given = added.get("PYTHONPATH") or _search_path()
        added["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, (*folders, given))))
    return added


def _search_path() -> str:
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return os.pathsep.join(str(Path(entry).absolute()) for entry in entries)


def probe_variables(scratch: Path, added: Mapping[str, str]) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        **{name: value for f in frameworks.ADAPTERS for name, value in f.variables.items()},
        "PYTHONPATH": _search_path(),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "USER": "everycall",
        "MPLBACKEND": "Agg",
        "CUDA_VISIBLE_DEVICES": "",
        # Thread pools do not survive a fork, and `-n` is the one way to use more cores.
        **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        **{name: value.replace("$HOME", str(scratch)) for name, value in added.items()},
    }
