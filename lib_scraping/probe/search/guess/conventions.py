"""What parameters usually mean, by their names. The first pattern that matches decides."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Tensor, Value
from everycall.lib_scraping.probe.search.guess.shapes import SIDE, WIDTH
from everycall.lib_scraping.probe.search.rules import Rules, named_after

IDENTITY = Code("lambda x: x")
OWN_NAME = "<name>"
"""Stands for the callable's name, so that no call meets a file that another one has left."""
INTEGER = "int"
"""Stands for a framework's default integer dtype."""

_SQUARE, _IMAGE, _PAIR = (SIDE, SIDE), (1, WIDTH, SIDE, SIDE), (2, WIDTH)

_PLAIN: tuple[tuple[str, Sequence[Value]], ...] = (
    # Flags
    (r"keepdims?|(is|has|use|with|do|return|keep|allow|enable|apply|include)_\w+", [False, True]),
    (r"train(ing)?|deterministic|enabled?|inplace|upper|transposed?|reverse", [False, True]),
    (r"align_corners|bidirectional|batch_first|verbose|normalized?|sorted|strict", [False, True]),
    # Axes
    (r"(\w+_)?spatial_(dims?|rank)|(n|num)_?dims?|img_dim|dimensionality", [2, 1, 3]),
    (r"dim1|axis2|destination|end_dim|stop_dim\w*|(dst|new|to)_(dim|axis)", [1, (1,)]),
    (r"\w*dimension_numbers", [(((1,), (1,)), ((), ())), ("NHWC", "HWIO", "NHWC"), None]),
    (r"dim2|axis1", [0, 1]),
    (r"perm(utation)?", [(1, 0), (0, 1, 2), (0,), [(0, 1), (1, 0)]]),
    (r"(feature|embed\w*|hidden|input|output|model)_dims", [WIDTH, (WIDTH, WIDTH), (0,)]),
    (r"\w*(dims|axes|dimensions)", [(0,), (1, 0), (0, 1), 0, (), (1,)]),
    (r"(\w+_)?(embed\w*|hidden|init\w*|in|out|input|output|model|feature|head|key)_?dim", [WIDTH]),
    (r"dim0|(\w+_)?(dim|axis|dimension)|source", [0, 1, -1, (0,), WIDTH]),
    # Layers
    (r"\w*(heads?|groups?|group_count|layers|blocks?|levels?|depth|iter\w*|shards)", [1, 2, WIDTH]),
    (r"\w*(kernel|window|filter|pool|patch)_?(size|shape|dim\w*|len\w*)", [3, (3, 3), 2, (2, 2)]),
    (r"\w*(strides?|dilations?|dilation_rate|rates)|step", [1, (1, 1), (1,), (1,) * 4, (1,) * 3]),
    (r"(border|padding|pad)_?(mode|type)", ["zeros", "constant", "reflect", 0]),
    (r"\w*padding|pads?|pad_width", [1, (1, 1), "SAME", 0, (0, 0), (1, 1, 1, 1)]),
    (r"\w*(channels?|chans?|features?|planes|filters|units|classes)|c_?(in|out)", [WIDTH, 1, 4]),
    (r"(hidden|input|embed\w*|vocab)_size|d_model|(\w+_)?ch", [WIDTH, _SQUARE, 4]),
    # Shapes
    (r"batch(_size)?", [1, 2]),
    (r"(input|batch|image|img)_shape", [_IMAGE, _PAIR, (*_IMAGE, SIDE)]),
    (r"shape|new_?shape|sizes", [_PAIR, (WIDTH, 2), _SQUARE, (6,), (WIDTH,)]),
    (r"(block|upscale|downscale|scale)_(size|factor)|factor", [2, 2.0, (2, 2), 1]),
    (r"\w*resolution|(\w+_|d)size\w*|\w+_(shape|hw)", [_SQUARE, SIDE, (WIDTH,), _PAIR]),
    (r"size", [_PAIR, WIDTH, _SQUARE, (4, 4, 4)]),
    (r"\w*(height|width)|[hw]", [SIDE]),
    # Numbers
    (r"lr|\w*learning_rate|step_size|\w*decay|\w*tol(erance)?", [0.01]),
    (r"eps(ilon)?", [1e-05]),
    (r"\w*prob\w*|\w*(dropout|ratio|rate|momentum|threshold|fraction)", [0.5, 1, 2]),
    (r"(\w+_)?thr?|[pq]|alpha|beta\d?|lambd\w*", [0.5, 1, 2]),
    (r"\w*(sigma|std|stddev|scale|gamma|temperature|gain|radius|norm)", [1.0, (1.0, 1.0), 1]),
    (r"degrees?|angle", [30.0, (0.0, 30.0), 2]),
    (r"(\w+_)?(min|low(er)?|start|begin|offset|minval)(_\w+)?", [0, 0.0, (0, 0)]),
    (r"\w*steps|\w*epochs?|\w*period|t_max|total\w*", [10, 100, 2]),
    (r"(init|peak|end|fill|constant|boundary|clip)_values?", [1.0, 1]),
    (r"(\w+_)?(max|high|upper|end|stop|limit|maxval)(_\w+)?", [2, 1.0, (1, 2), 10]),
    (r"\w*(range|bounds?|interval)", [(0.0, 1.0), (1, 2), (0.5, 1.0)]),
    (r"(num|n|nb)_\w+|(\w+_)?(count|num|len|length)|[nm]|n?bins", [WIDTH, 2, 1, SIDE]),
    (r"k|top_?k|chunks|sections|\w*splits?|repeats?|shifts?|order|\w*bits|rank", [1, 2, (1, 1)]),
    (r"(\w+_)?(index|idx|id|pos|position)|seed\d?|[ij]", [0, 1]),
    # Text
    (r"equation|subscripts", ["ij->ji", "ij,kj->ik"]),
    (r"reduction|reduce", ["mean", "sum"]),
    (r"\w*mode", [0]),
    (r"\w*(file_?names?|path|file)|fname", [f"{OWN_NAME}.txt", f"{OWN_NAME}.png"]),
    (r"\w*(dir|directory|folder)", [f"{OWN_NAME}_dir"]),
    (r"\w*(name|prefix|suffix|message|msg|text|title|tag|description|reason|string)", ["example"]),
    (r"\w*names|keys", [["a", "b"]]),
    (r"(\w+_)?(config|cfg|conf|options|kwargs|metadata|settings|state_dict|logs)", [{}]),
    (r"dataclass(_type|_cls)?", [Code("dataclasses.make_dataclass('Point', [('a', int, 1)])")]),
    # Functions
    (r"cond_?(fn|fun|func)|predicate", [Code("lambda x: False"), Code("lambda x: True")]),
    (r"(loss|objective|value|cost)_?(fn|fun|func|function)", [Code("lambda x: x.sum()"), IDENTITY]),
    (r"(\w+_)?(f|fn|fun|func|function|callback|hook|callable|op|closure|schedule)", [IDENTITY]),
    (r"branches|\w*(fns|funcs|functions|schedules)", [[IDENTITY, IDENTITY]]),
)


_INDICES = [Tensor((2,), INTEGER), Tensor(_PAIR, INTEGER)]
_TENSORS: tuple[tuple[str, Sequence[Tensor]], ...] = (
    (r"(\w+_)?(img|image|frame)s?(_?\d|_src|_dst)?", [Tensor(_IMAGE)]),
    (r"count|step", [Tensor((), INTEGER, "ones")]),
    (r"counts|(?!fft|frame|win)\w*lengths?|\w*_lens?", [Tensor((2,), INTEGER, "twos")]),
    (r"\w*(index|indices|ids|idxs?|pivots)|offsets", _INDICES),
    (r"(\w+_)?(mask|cond|condition|where)", [Tensor(_PAIR, "bool"), Tensor(_PAIR)]),
    (r"(\w+_)?(labels?|targets?)", [Tensor(_PAIR), *_INDICES]),
    (r"(\w+_)?(bias|mean|var|variance|std|gamma|beta|offset)|vec\w*", [Tensor((WIDTH,))]),
    (r"(\w+_)?(points?|k?pts|keypoints|coords)_?\w?", [Tensor((1, SIDE, n)) for n in (2, 3)]),
    (r"(\w+_)?(b?box(es)?)_?\d?", [Tensor((1, 4)), Tensor((1, 4, 2))]),
    (r"(\w+_)?matrix|mat2", [Tensor((WIDTH, WIDTH))]),
)


def plain_values(name: str, rules: Rules) -> Sequence[Value]:
    rule, values = _row(name, "name:")
    return values if values and rules.use(rule, name) else ()


def tensor_values(name: str, rules: Rules) -> Sequence[Tensor]:
    rule, tensors = _row(name, "tensor:")
    return tensors if tensors and rules.use(rule, name) else ()


@cache
def _row(name: str, family: str) -> tuple[str, Sequence[Value]]:
    # Parameters that come out of `*args` are numbered after a `#`.
    word = name.lower().partition("#")[0].strip("_")
    for pattern, values in _PLAIN if family == "name:" else _TENSORS:
        if re.fullmatch(pattern, word):
            return named_after(family, pattern), values
    return "", ()


def better_than_default(parameter: Parameter) -> dict[str, Value]:
    """Build models without downloading weights, and make random transforms always act."""
    name, default = parameter.name, parameter.default
    if default is True and re.search("pretrained|download", name):
        return {name: False}
    is_chance = name == "p" and type(default) is float and default == 0.5
    return {name: 1.0} if is_chance and "appl" in parameter.doc else {}


def is_width(name: str, required: bool) -> bool:
    """In a layer's constructor, most names with `dim` are sizes, where elsewhere they are axes."""
    is_axis = re.match(r"(start|end|stop|channel|batch|node|seq|split|(con)?cat|reduc\w+)_", name)
    return (name.endswith("_dim") and not is_axis) or (name == "dim" and required)
