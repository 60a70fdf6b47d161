"""Reads shapes, ranks and dtypes out of docs, error messages and source lines."""

from __future__ import annotations

import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.values import Shape

Pattern = tuple[str, ...]
"""A shape as written: numbers, symbols, and `*` for any leading dimensions."""

MAX_RANK = 6
SIDE, WIDTH = 8, 3

# One size for each symbol, everywhere, is what makes the shapes of two arguments agree.
_SYMBOL_SIZES = (
    (r"b|bs|(mini_?)?batch\w*|\*\w*|n_?batch", 1),
    (r"k[hwdt]|k_?size|(filter|kernel)_\w+", WIDTH),
    (r"i?[hw](_?(in|out|\d))?|ps|(in_|out_)?(height|width|rows|cols)", SIDE),
)
_LATEX = re.compile(r"\\(?:text|mathrm|mathbf|left|right)\b|[\\`{}$'\"]")
_BRACKETED = re.compile(r"[(\[]([^()\[\]\n]{1,120})[)\]]")
_CROSSED = re.compile(r"(?<![\w*])(?:[A-Z*]|\d+)(?: ?[x\u00d7] ?(?:[A-Z]{1,2}|\*|\d+))+(?![\w*])")
_LETTERS = re.compile(r"\bB[CN1]H\[?W(?=D?\b)")
_DIMENSION = re.compile(r"\*\w*|\.\.\.|\?|[A-Za-z\d][\w ]{0,24}(?:[-+*/]+ ?\w+ ?)*")
_ABOUT_SHAPE = re.compile(r"(shape|size|math|tensor|dim|matri|array|[1-6]-?d\b)[^.]{0,24}$", re.I)
_ABOUT_VALUES = re.compile(
    r"(range|between|interval|default|order|format|values? in)\D{0,14}$", re.I
)
_NUMBER_WORDS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_RANK = re.compile(
    r"\b(\d|one|two|three|four|five)[- ]?(?:d\b|dims?\b|dimension)"
    r"|\b(?:rank|ndims?|dim\(\)|len\([\w.]+\)|dimensions?)"
    r"(?: (?:of|at least|must be|should be|is))* ?(?:[!=<>]=?|in|not in)? ?[(\[]?(\d)\b",
    re.IGNORECASE,
)
_DTYPES = (
    ("float32", r"float(32|ing)?(tensor)?|inexact|real"),
    ("int64", r"int64|long(tensor)?"),
    ("int32", r"int32|inttensor"),
    ("int", r"int(eger|egers|egral|s)?"),
    ("bool", r"bool(ean|tensor)?"),
    ("complex64", r"complex(64|float)?"),
    ("float64", r"float64|double(tensor)?"),
    ("uint8", r"uint8|byte(tensor)?|unsigned"),
    ("string", r"string"),
    ("int8", r"int8|(?<=type )char"),
    ("int16", r"int16|(?<=type )short"),
    *((name, name) for name in ("uint32", "uint64", "quint8", "qint8", "qint32")),
    ("float16", r"float16|half"),
    ("complex128", r"complex128"),
)
_DTYPE_WORD = re.compile("|".join(rf"(?<![a-z])(?P<{n}>{p})(?![a-z\d])" for n, p in _DTYPES))


def patterns_in(text: str, loosely: bool = False) -> list[Pattern]:
    """The shapes that a text spells out. `loosely` takes any list of numbers for one."""
    plain = _LATEX.sub("", re.sub(r"\\times", ",", text).replace("\\_", "_"))
    found = [(m.start(), tuple(re.split(r" ?[x\u00d7] ?", m[0]))) for m in _CROSSED.finditer(plain)]
    found += [(m.start(), tuple(m[0].replace("[W", "W"))) for m in _LETTERS.finditer(plain)]
    for match in _BRACKETED.finditer(plain):
        items = tuple(item.strip() for item in re.split(r",| x ", match[1]) if item.strip())
        is_summand = (
            "+" in plain[max(0, match.start() - 2) : match.start()] + plain[match.end() :][:2]
        )
        if not is_summand and _is_shape(
            items, plain[max(0, match.start() - 40) : match.start()], loosely
        ):
            found.append((match.start(), tuple("*" if i == "..." else i for i in items)))
    return list(dict.fromkeys(pattern for _, pattern in sorted(found)))


def _is_shape(items: Pattern, before: str, loosely: bool) -> bool:
    if not 0 < len(items) <= MAX_RANK + 1 or not all(map(_DIMENSION.fullmatch, items)):
        return False
    if "0" in items or _ABOUT_VALUES.search(before) or any(i.count(" ") > 2 for i in items):
        return False
    if _CROSSED.fullmatch(items[0]) or {"optional", "int", "float", "Tensor", "x", "y"} & {*items}:
        return False
    symbolic = all(re.fullmatch(r"[A-Z*]\w{0,3}|\d+|\.\.\.", item) for item in items)
    numeric = all(item.isdigit() for item in items)
    return bool(_ABOUT_SHAPE.search(before)) or (symbolic and (loosely or not numeric))


def fill_in(pattern: Pattern, like: Shape | None = None) -> Shape:
    """A shape that fits a pattern. Its symbols keep the sizes of `like`, if the ranks agree."""
    if like is not None and pattern[0].startswith("*") and len(like) >= len(pattern) - 1:
        pattern = (*(f"lead{i}" for i in range(len(like) - len(pattern) + 1)), *pattern[1:])
    kept = like if like is not None and len(like) == len(pattern) else None
    sizes: dict[str, int] = {}
    for position, symbol in enumerate(pattern):
        if symbol.isdigit():
            sizes[symbol] = int(symbol)
        else:
            sizes.setdefault(
                symbol, kept[position] if kept else _size_of(symbol, position, pattern)
            )
    return tuple(sizes[symbol] for symbol in pattern)[-MAX_RANK:]


def _size_of(symbol: str, position: int, pattern: Pattern) -> int:
    folded = symbol.lower().replace(" ", "")
    if folded == "*" and len(pattern) == 1:
        return WIDTH
    if folded == "n" and position == 0 and len(pattern) > 3:
        return 1
    if folded in ("d", "depth", "in_depth", "d_in") and len(pattern) > 3 and position < 3:
        return SIDE
    if folded in ("n", "k") and pattern[-1].isdigit():
        return SIDE  # a set of points, of which solvers want several
    if arithmetic := re.fullmatch(r"([a-z_]+)([-+*/])/?(\d)", folded):
        size, step = _size_of(arithmetic[1], position, pattern), int(arithmetic[3]) or 1
        results = {"+": size + step, "-": size - step, "*": size * step, "/": size // step}
        return max(1, results[arithmetic[2]])
    return next((size for names, size in _SYMBOL_SIZES if re.fullmatch(names, folded)), WIDTH)


def ranks_in(text: str) -> list[int]:
    words = (first or second for first, second in _RANK.findall(text))
    ranks = [_NUMBER_WORDS.get(word.lower()) or int(word) for word in words]
    kinds = enumerate((r"scalar(?! ?type)", "vector", "matri"))
    ranks += [rank for rank, word in kinds if re.search(word, text.lower())]
    return list(dict.fromkeys(rank for rank in ranks if rank <= MAX_RANK))


def usual_shape(rank: int, channels_last: bool) -> Shape:
    """What a tensor of this rank most often is: a vector, a batch of them, a signal, an image."""
    if rank < 3:
        return (2, WIDTH)[2 - rank :]
    sides = (SIDE,) * (rank - 2)
    return (1, *sides, WIDTH) if channels_last else (1, WIDTH, *sides)


def with_rank(shape: Shape, rank: int, channels_last: bool) -> Iterator[Shape]:
    """Ways to bring a shape to another rank, the likeliest first."""
    grown = (1,) * (rank - len(shape)) + shape
    if rank > 3:
        yield usual_shape(rank, channels_last)
    yield grown[len(grown) - rank :]
    yield (WIDTH,) * rank
    yield usual_shape(rank, channels_last)
    if rank < len(shape):
        yield shape[:rank]


def dtypes_in(text: str, integer: str) -> list[str]:
    """The dtypes that a text names, in its order. A plain "int" stands for `integer`."""
    found = (match.lastgroup or "" for match in _DTYPE_WORD.finditer(text.lower()))
    return list(dict.fromkeys(integer if name == "int" else name for name in found))
