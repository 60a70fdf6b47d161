"""What a probe needs to reach an accelerator, and which one each worker gets."""

import os
import re
from collections import Counter
from pathlib import Path

from everycall.lib_scraping import frameworks

_FILES = ("nvidia*", "dri", "kfd", "dxg", "accel*")
_TOOLKITS = ("CUDA_HOME", "CUDA_PATH", "ROCM_PATH")
_VISIBLE = "CUDA_VISIBLE_DEVICES"


class Devices:
    """For a device such as `cuda`, which is any of them, or `cuda:1`."""

    def __init__(self, name: str) -> None:
        nodes = (re.fullmatch(r"nvidia(\d+)", file.name) for file in Path("/dev").glob("nvidia*"))
        # A list that is too long ends where the devices do, as for other makes.
        own = [str(number) for number, _ in enumerate(filter(None, nodes))]
        visible = os.environ.get(_VISIBLE, ",".join(own or map(str, range(16))))
        is_known = ":" not in name and (own or _VISIBLE in os.environ)
        self._shares = visible.split(",") if is_known else [visible]
        self._users: Counter[str] = Counter()
        self.writable = [file for pattern in _FILES for file in Path("/dev").glob(pattern)]
        toolkits = (os.environ[name] for name in _TOOLKITS if os.environ.get(name))
        self.readable = [
            *map(Path, toolkits),
            *Path("/opt").glob("cuda*"),
            *Path("/opt").glob("rocm*"),
        ]

    @property
    def variables(self) -> dict[str, str]:
        passed_on = (*_TOOLKITS, "XLA_FLAGS", "NVIDIA_TF32_OVERRIDE", "HIP_VISIBLE_DEVICES")
        return {
            **{k: v for f in frameworks.ADAPTERS for k, v in f.device_variables.items()},
            **{name: os.environ[name] for name in passed_on if name in os.environ},
        }

    def lend(self) -> dict[str, str]:
        """The variables for a new worker: it sees the device that has the fewest workers."""
        share = min(self._shares, key=self._users.__getitem__)
        self._users[share] += 1
        return {_VISIBLE: share}

    def take_back(self, lent: dict[str, str]) -> None:
        self._users[lent[_VISIBLE]] -= 1
