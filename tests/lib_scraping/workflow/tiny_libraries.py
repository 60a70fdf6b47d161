"""Two libraries without dependencies, in a local index of wheels."""

import os
import zipfile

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
        folder.mkdir()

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
        info = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(self.folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}/__init__.py", source or SOURCES[name, version])
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            wheel.writestr(f"{info}/METADATA", metadata)
            tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            wheel.writestr(f"{info}/WHEEL", tags)
            wheel.writestr(f"{info}/RECORD", "")

    def withdraw(self, name):
        for wheel in self.folder.glob(f"{name}-*"):
            wheel.unlink()
