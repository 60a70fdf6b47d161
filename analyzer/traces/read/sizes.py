"""The bytes that a collective was given, from whichever of an event's arguments tell."""

import math
import re

import msgspec

from everycall.analyzer.traces.read.chrome import EventArgs

# Both spellings of a dtype, C++'s and ATen's, lower-cased and without `c10::` or spaces.
_WIDTHS = {
    **dict.fromkeys(["bool", "byte", "char", "signedchar", "unsignedchar"], 1),
    **dict.fromkeys(["half", "bfloat16", "short", "shortint", "uint16"], 2),
    **dict.fromkeys(["float", "int", "uint32", "unsignedint", "complexhalf"], 4),
    **dict.fromkeys(["double", "long", "longint", "longlong", "uint64", "complexfloat"], 8),
    "__int64": 8,
    "complexdouble": 16,
}
_MAX_BYTES = 1 << 60


def message_bytes(args: EventArgs) -> int | None:
    """By the count of elements that c10d notes, or else by the shapes of the inputs."""
    try:
        if args.elements and args.dtype:
            shapes = [[msgspec.json.decode(args.elements, type=int, strict=False)]]
            dtypes = [msgspec.json.decode(args.dtype, type=str)]
        else:
            shapes = msgspec.json.decode(args.shapes, type=list[list[int]], strict=False)
            dtypes = msgspec.json.decode(args.types, type=list[str])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    sizes = [
        math.prod(shape) * width
        for shape, dtype in zip(shapes, dtypes, strict=False)
        if (width := _width(dtype))
    ]
    return sum(sizes) if sizes and 0 <= sum(sizes) < _MAX_BYTES else None


def _width(dtype: str) -> int | None:
    name = re.sub(r"c10::|[\s<>]", "", dtype).lower()
    return 1 if name.startswith("float8") else _WIDTHS.get(name)
