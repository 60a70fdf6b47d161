"""Two libraries without dependencies, in a local index of wheels."""

import os

from tests.packages import write_wheel

LIST = "# tinymath - []\ntinymath\n\n# tinytext - []\ntinytext\n"

_MATH = "".join(
    f"def {name}(x: int):\n    return {body}\n"
    for name, body in (("double", "2 * x"), ("negate", "-x"), ("square", "x * x"))
)
SOURCES = {
    ("tinymath", "1.0"): _MATH + "def halve(x: int):\n    return x / 2\n",
    ("tinymath", "2.0"): _MATH + "def triple(x: int):\n    return 3 * x\n",
    # Nothing in `unlock` tells the search what the word is.
    ("tinytext", "1.0"): """
import zlib

def shout(text: str):
    return text.upper()

def unlock(word):
    if zlib.crc32(word.encode()) != 3168274023:
        raise ValueError("no")
    return True
""",
}


class Index:
    def __init__(self, folder):
        self.folder = folder

    @property
    def variables(self):
        """Under which pip, and so everycall, sees this index alone."""
        return {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.folder),
            "UV_CACHE_DIR": str(self.folder.with_name("uv")),
        }

    def release(self, name, version, source=None):
        write_wheel(self.folder, name, version, source or SOURCES[name, version])

    def withdraw(self, name):
        for wheel in self.folder.glob(f"{name}-*"):
            wheel.unlink()
