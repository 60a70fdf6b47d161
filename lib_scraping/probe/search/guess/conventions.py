"""What parameters usually mean, by their names. The first pattern that matches decides."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache

from everycall.lib_scraping.calls.values import Code, Tensor, Value
from everycall.lib_scraping.probe.search.guess import libraries
from everycall.lib_scraping.probe.search.guess.shapes import SIDE, WIDTH

IDENTITY = Code("lambda x: x")
OWN_NAME = "<name>"
"""Stands for the callable's name, so that no call meets a file that another one has left."""
INTEGER = "int"
"""Stands for a framework's default integer dtype."""

_SQUARE, _IMAGE, _PAIR = (SIDE, SIDE), (1, WIDTH, SIDE, SIDE), (2, WIDTH)

_PLAIN: tuple[tuple[str, Sequence[Value]], ...] = (
    *libraries.PARAMETERS,
    # Flags
    (r"(is|has|use|with|do|return|keep|allow|enable|apply|include)_\w+|keepdims?", [False, True]),
    (r"train(ing)?|deterministic|enabled?|inplace|upper|transposed?|reverse", [False, True]),
    (r"align_corners|bidirectional|batch_first|verbose|normalized?|sorted|strict", [False, True]),
    # Axes
    (r"(\w+_)?spatial_(dims?|rank)|(n|num)_?dims?|img_dim|dimensionality", [2, 1, 3]),
    (r"dim1|axis2|destination|end_dim|stop_dim\w*|(dst|new|to)_(dim|axis)", [1, (1,)]),
    (r"dim2|axis1", [0, 1]),
    (r"perm(utation)?", [(1, 0), (0, 1, 2), (0,), [(0, 1), (1, 0)]]),
    (r"(embed\w*|hidden|input|output|model|feature)_dims", [WIDTH, (WIDTH, WIDTH), (0,)]),
    (r"(block|layer|stage)_dims", [(WIDTH,) * 4, WIDTH]),
    (r"\w*(dims|axes|dimensions)", [(0,), (1, 0), (0, 1), 0, (), (1,)]),
    (r"(\w+_)?(embed\w*|hidden|init\w*|in|out|input|output|model|feature|head|key)_?dim", [WIDTH]),
    (r"dim0|(\w+_)?(dim|axis|dimension)|source", [0, 1, -1, (0,), WIDTH]),
    # Layers
    (r"\w*(heads?|groups?|group_count|layers|blocks?|levels?|depth|iter\w*|shards)", [1, 2, WIDTH]),
    (r"\w*(kernel|window|filter|pool|patch)_?(size|shape|dim\w*|len\w*)", [3, (3, 3), 2, (2, 2)]),
    (
        r"\w*(strides?|dilations?|dilation_rate|rates|subsample)|step",
        [1, (1, 1), (1,), (1, 1, 1, 1), (1, 1, 1)],
    ),
    (r"(padding|pad|border)_?(mode|type)", ["zeros", "constant", "reflect", 0]),
    (r"\w*padding|pads?|pad_width", [1, (1, 1), "SAME", 0, (0, 0), (1, 1, 1, 1)]),
    (r"\w*(channels?|chans?|features?|planes|filters|units|classes)|c_?(in|out)", [WIDTH, 1, 4]),
    (r"(hidden|input|embed\w*|vocab)_size|d_model|(\w+_)?ch", [WIDTH, _SQUARE, 4]),
    # Signals
    (r"(sample|sampling)_rate", [16000, 16000.0]),
    (r"n_?fft|(fft|frame|win)_length", [SIDE, 4]),
    # Amounts that are named like shapes
    (r"(world|group)_size|num_replicas", [1]),
    (r"(\w+_)?(buffer|cache|chunk|queue|sample|population)_size|\w*capacity", [SIDE, 2]),
    # Shapes
    (r"batch(_size)?", [1, 2]),
    (r"normalized_shape", [(WIDTH,)]),
    (r"(batch|input|image|img)_shape", [_IMAGE, _PAIR, (*_IMAGE, SIDE)]),
    (r"(new_?)?shape|sizes", [_PAIR, (WIDTH, 2), _SQUARE, (6,), (WIDTH,)]),
    (r"(block|upscale|downscale|scale)_(size|factor)|factor", [2, 2.0, (2, 2), 1]),
    (r"(\w+_|d)size\w*|\w+_(shape|hw)|\w*resolution", [_SQUARE, SIDE, (WIDTH,), _PAIR]),
    (r"size", [_PAIR, WIDTH, _SQUARE, (4, 4, 4)]),
    (r"\w*(height|width)|[hw]", [SIDE]),
    # Numbers
    (r"lr|\w*learning_rate|step_size|\w*decay|\w*tol(erance)?", [0.01]),
    (r"eps(ilon)?", [1e-05]),
    (r"thresholds|quantiles", [[0.25, 0.5]]),
    (r"\w*prob\w*|\w*(dropout|ratio|rate|momentum|threshold|fraction)", [0.5, 1, 2]),
    (r"(\w+_)?thr?|[pq]|alpha|beta\d?|lambd\w*", [0.5, 1, 2]),
    (r"\w*(sigma|std|stddev|scale|gamma|temperature|gain|radius|norm)", [1.0, (1.0, 1.0), 1]),
    (r"degrees?|angle", [30.0, (0.0, 30.0), 2]),
    (r"(\w+_)?(min|low(er)?|start|begin|offset|minval)(_\w+)?|\w*zero_point\w*", [0, 0.0, (0, 0)]),
    (r"\w*steps|\w*epochs?|\w*period|t_max|total\w*", [10, 100, 2]),
    (r"(init|peak|end|fill|constant|boundary|clip)_values?", [1.0, 1]),
    (r"(\w+_)?(max|high|upper|end|stop|limit|maxval)(_\w+)?", [2, 1.0, (1, 2), 10]),
    (r"\w*(range|bounds?|interval)", [(0.0, 1.0), (1, 2), (0.5, 1.0)]),
    (r"(num|n|nb)_\w+|(\w+_)?(count|num|len|length)|[nm]|n?bins", [WIDTH, 2, 1, SIDE]),
    (r"k|top_?k|chunks|sections|\w*splits?|repeats?|shifts?|order|\w*bits|rank", [1, 2, (1, 1)]),
    (r"(\w+_)?(index|idx|id|pos|position)|seed\d?|(group|instance)_key|[ij]", [0, 1]),
    # Text
    (r"equation|subscripts", ["ij->ji", "ij,kj->ik"]),
    (r"(euler_)?convention", ["xyz"]),
    (r"(\w+_)?(delim(iter)?|sep(arator)?)", [","]),
    (r"compression(_type)?", [""]),
    (r"regexp?", ["[a-z]+"]),
    (r"reduction|reduce", ["mean", "sum"]),
    (r"\w*mode", [0]),
    (r"\w*(file_?names?|path|file|file_pattern)|fname", [f"{OWN_NAME}.txt", f"{OWN_NAME}.png"]),
    (r"\w*(dir|directory|folder)", [f"{OWN_NAME}_dir"]),
    (r"\w*url", ["https://example.com/"]),
    (r"\w*(name|prefix|suffix|message|msg|text|title|tag|description|reason|string)", ["example"]),
    (r"\w*names|keys", [["a", "b"]]),
    (r"\w*version", ["1.0", 1]),
    (r"(\w+_)?(config|cfg|conf|options|kwargs|metadata|settings|state_dict|logs)", [{}]),
    # Functions
    (r"cond_?(fn|fun|func)|predicate", [Code("lambda x: False"), Code("lambda x: True")]),
    (r"(loss|objective|value|cost)_?(fn|fun|func|function)", [Code("lambda x: x.sum()"), IDENTITY]),
    (r"(\w+_)?(f|fn|fun|func|function|callback|hook|callable|op|closure|schedule)", [IDENTITY]),
    (r"branches|\w*(fns|funcs|functions|schedules)", [[IDENTITY, IDENTITY]]),
    (r"cls|\w*_class|klass", [Code("dict")]),
)

_DAY, _MOMENT = Code("datetime.date(2024, 1, 15)"), Code("datetime.datetime(2024, 1, 15, 9, 30)")
STANDARD_OBJECTS: Mapping[str, Sequence[Value]] = {
    r"^datetime\.date$|(^|_)date$": [_DAY, _MOMENT, "2024-01-15"],
    r"^datetime\.datetime$|(^|_)(datetime|timestamp)$": [_MOMENT, "2024-01-15T09:30:00"],
    r"^datetime\.time$": [Code("datetime.time(9, 30)")],
    r"timedelta$": [Code("datetime.timedelta(hours=1)")],
    r"^(tz|timezone)$|tzinfo$": [Code("datetime.timezone.utc"), "UTC"],
    r"^re\.pattern$": [Code("re.compile('[a-z]+')")],
    r"(binaryio|bytesio)$": [Code("io.BytesIO(b'12345678')")],
    r"(textio|stringio)$": [Code("io.StringIO('1 2\\n3 4\\n')")],
    r"^(builtins\.)?slice$": [Code("slice(0, 2)")],
    r"^dataclass(_type|_cls)?$": [Code("dataclasses.make_dataclass('Point', [('a', int, 1)])")],
}
"""Values for a parameter whose name or type, in lower case, matches the pattern."""

_INDICES = [Tensor((2,), INTEGER), Tensor(_PAIR, INTEGER)]
_TENSORS: tuple[tuple[str, Sequence[Tensor]], ...] = (
    (r"(\w+_)?(img|image|frame)s?(_?\d|_src|_dst)?", [Tensor(_IMAGE)]),
    (r"count|step", [Tensor((), INTEGER, "ones")]),
    (r"(?!fft|frame|win)\w*lengths?|\w*_lens?|counts", [Tensor((2,), INTEGER, "twos")]),
    (r"\w*(index|indices|ids|idxs?|pivots)|offsets", _INDICES),
    (r"(\w+_)?(mask|cond|condition|where)", [Tensor(_PAIR, "bool"), Tensor(_PAIR)]),
    (r"(\w+_)?(labels?|targets?)", [Tensor(_PAIR), *_INDICES]),
    (r"(\w+_)?(bias|mean|var|variance|std|gamma|beta|offset)|b_[ih]h|vec\w*", [Tensor((WIDTH,))]),
    (r"\w*zero_points?", [Tensor((WIDTH,), "int32", "zeros")]),
    (r"(\w+_)?(points?|k?pts|keypoints|coords)_?\w?", [Tensor((1, SIDE, n)) for n in (2, 3)]),
    (r"(\w+_)?(b?box(es)?)_?\d?", [Tensor((1, 4)), Tensor((1, 4, 2))]),
    (r"(\w+_)?(unit)?quat(ernion)?s?\d?", [Tensor((2, 4))]),
    (r"rot(ation)?_?mat\w*", [Tensor((2, WIDTH, WIDTH))]),
    (r"mat2|(\w+_)?matrix|w_[ih]h", [Tensor((WIDTH, WIDTH))]),
    (r"batch[12]", [Tensor((2, WIDTH, WIDTH))]),
)

_PLAIN_NAMES = re.compile("|".join(f"(?P<n{i}>{names})" for i, (names, _) in enumerate(_PLAIN)))
_TENSOR_NAMES = re.compile("|".join(f"(?P<n{i}>{names})" for i, (names, _) in enumerate(_TENSORS)))


@cache
def plain_values(name: str) -> Sequence[Value]:
    match = _PLAIN_NAMES.fullmatch(_folded(name))
    return _PLAIN[int(str(match.lastgroup)[1:])][1] if match else ()


@cache
def tensor_values(name: str) -> Sequence[Tensor]:
    match = _TENSOR_NAMES.fullmatch(_folded(name))
    return _TENSORS[int(str(match.lastgroup)[1:])][1] if match else ()


def is_width(name: str, required: bool) -> bool:
    """In a layer's constructor, most names with `dim` are sizes, where elsewhere they are axes."""
    is_axis = re.match(r"(start|end|stop|channel|batch|node|seq|split|(con)?cat|reduc\w+)_", name)
    return (name.endswith("_dim") and not is_axis) or (name == "dim" and required)


def _folded(name: str) -> str:
    """Parameters that come out of `*args` are numbered after a `#`."""
    return name.lower().partition("#")[0].strip("_")
