"""What parameters usually mean, by their names. The first pattern that matches decides."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from lib_scraping.probe.search.shapes import SIDE, WIDTH
from lib_scraping.probe.values import Code, Tensor, Value

IDENTITY = Code("lambda x: x")
INTEGER = "int"
"""Stands for a framework's default integer dtype."""

_PLAIN: tuple[tuple[str, Sequence[Value]], ...] = (
    (r"(is|has|use|with|do|return|keep|allow|enable|apply|include)_\w+|keepdims?", [False, True]),
    (r"train(ing)?|bias_?flag|deterministic|enabled?|inplace|upper|transposed?", [False, True]),
    (r"align_corners|bidirectional|batch_first|verbose|normalized?|sorted|strict", [False, True]),
    (r"dim1|axis2|destination|end_dim|stop_dim\w*|(dst|new|to)_(dim|axis)", [1, (1,)]),
    (r"dim2|axis1", [0, 1]),
    (r"perm(utation)?|order_axes", [(1, 0), (0, 1, 2), (0,)]),
    (r"\w*(dims|axes|dimensions)", [(0,), (1, 0), (0, 1), 0, (), (1,)]),
    (r"(\w+_)?(embed\w*|hidden|in|out|input|output|model|feature|head|\w+_in)_?dim", [WIDTH]),
    (r"dim0|(\w+_)?(dim|axis|dimension)|source", [0, 1, -1, (0,), WIDTH]),
    (r"\w*(heads?|groups?|group_count|layers|blocks?|levels?|depth|iter\w*|shards)", [1, 2, WIDTH]),
    (r"\w*(kernel|window|filter|pool|patch)_?(size|shape|dim\w*|len\w*)|ksizes?", [3, (3, 3), 2, (2, 2)]),
    (r"\w*(strides?|dilations?|rates?|step|subsample)", [1, (1, 1), (1,), (1, 1, 1, 1), (1, 1, 1)]),
    (r"(padding|pad|border)_?(mode|type)", ["zeros", "constant", "reflect", 0]),
    (r"\w*padding|pads?|pad_width", [1, (1, 1), 0, "SAME", (0, 0), (1, 1, 1, 1)]),
    (r"paddings|crops|padding_config", [[[0, 0], [0, 0]], [[0, 0]], [(0, 0, 0), (0, 0, 0)]]),
    (r"\w*(channels?|chans?|features?|planes|filters|units|classes)|c_?(in|out)|ch", [WIDTH, 1, 4]),
    (r"(hidden|input|embed\w*|vocab)_size|d_model|\w+_ch", [WIDTH, (SIDE, SIDE), 4]),
    (r"batch(_size)?", [1, 2]),
    (r"normalized_shape", [(WIDTH,)]),
    (r"(batch|input|image|img)_shape", [(1, WIDTH, SIDE, SIDE), (2, WIDTH), (1, WIDTH, SIDE, SIDE, SIDE)]),
    (r"(new_?)?shape|sizes", [(2, WIDTH), (WIDTH, 2), (SIDE, SIDE), (6,), (WIDTH,)]),
    (r"(block|upscale|downscale|scale)_(size|factor)|factor", [2, 2.0, (2, 2), 1]),
    (r"(\w+_|d)size\w*|\w+_(shape|resolution|hw)|resolution", [(SIDE, SIDE), SIDE, (WIDTH,), (2, WIDTH)]),
    (r"size", [(2, WIDTH), WIDTH, (SIDE, SIDE), (4, 4, 4)]),
    (r"\w*(height|width)|[hw]", [SIDE]),
    (r"lr|\w*learning_rate|step_size|\w*decay|\w*tol(erance)?|atol|rtol", [0.01]),
    (r"eps(ilon)?", [1e-05]),
    (r"p|\w*prob\w*|\w*(dropout|ratio|momentum|threshold|th|fraction)|q|alpha|beta|lambd\w*", [0.5, 1, 2]),
    (r"\w*(sigma|std|stddev|scale|gamma|temperature|gain|radius|norm)", [1.0, (1.0, 1.0), 1, (0.5, 1.0)]),
    (r"degrees?|angle", [30.0, (0.0, 30.0), 2]),
    (r"(\w+_)?(min|low(er)?|start|begin|offset|minval)(_\w+)?|zero_point", [0, 0.0, (0, 0)]),
    (r"\w*steps|\w*epochs?|\w*period|t_max|total\w*", [10, 100, 2]),
    (r"(\w+_)?(max|high|upper|end|stop|limit|maxval)(_\w+)?", [2, 1.0, (1, 2), 10]),
    (r"\w*(range|bounds?|interval)", [(0.0, 1.0), (1, 2), (0.5, 1.0)]),
    (r"(num|n|nb)_\w+|\w+_(count|num|len|length)|[nm]|num|count|length|bins|steps", [WIDTH, 2, 1, SIDE]),
    (r"k|top_?k|chunks|sections|\w*splits?|repeats?|shifts?|order|degree|\w*bits|rank", [1, 2, (1, 1)]),
    (r"(\w+_)?(index|idx|id|pos|position)|seed|[ij]", [0, 1]),
    (r"equation|subscripts", ["ij->ji", "ij,kj->ik"]),
    (r"pattern", ["a b -> b a", "a b", "a"]),
    (r"reduction|reduce", ["mean", "sum"]),
    (r"\w*(file_?name|path|file)|fname|f", ["example.txt", "example.png"]),
    (r"\w*(dir|directory|folder)", ["example"]),
    (r"\w*url", ["https://example.com/"]),
    (r"\w*(name|prefix|suffix|message|msg|text|title|tag|description|reason|string)", ["example"]),
    (r"\w*names|keys", [["a", "b"]]),
    (r"\w*version", ["1.0", 1]),
    (r"(\w+_)?(config|cfg|conf|options|kwargs|metadata|settings|state_dict)", [{}]),
    (r"(cond|predicate)_?(fn|fun|func)|predicate", [Code("lambda x: False"), Code("lambda x: True")]),
    (r"(loss|objective|value|cost)_?(fn|fun|func|function)", [Code("lambda x: x.sum()"), IDENTITY]),
    (r"(\w+_)?(fn|fun|func|function|callback|hook|callable|op|closure|schedule)|body", [IDENTITY]),
    (r"branches|\w*(fns|funcs|functions|schedules)", [[IDENTITY, IDENTITY]]),
    (r"cls|\w*_class|klass", [Code("dict")]),
)  # fmt: skip

_TENSORS: tuple[tuple[str, Sequence[Tensor]], ...] = (
    (r"(\w+_)?(img|image|frame)s?(_?\w+)?", [Tensor((1, WIDTH, SIDE, SIDE))]),
    (r"\w*lengths?|\w*_lens?|counts?", [Tensor((2,), INTEGER, "twos"), Tensor((2,), INTEGER, "ones")]),
    (r"\w*(index|indices|ids|idxs?|pivots)|offsets|perm\w*", [Tensor((2,), INTEGER), Tensor((2, WIDTH), INTEGER)]),
    (r"(\w+_)?(mask|cond|condition|pred|where)", [Tensor((2, WIDTH), "bool"), Tensor((2, WIDTH))]),
    (r"(\w+_)?(labels?|targets?)", [Tensor((2, WIDTH)), Tensor((2,), INTEGER), Tensor((2, WIDTH), INTEGER)]),
    (r"(\w+_)?(bias|mean|var|variance|std|gamma|beta|offset)|b_[ih]h|vec\w*", [Tensor((WIDTH,))]),
    (r"(\w+_)?(points?|pts|kpts|keypoints|coords)_?\w?", [Tensor((1, SIDE, 2)), Tensor((1, SIDE, 3))]),
    (r"(\w+_)?(b?box(es)?)_?\d?", [Tensor((1, 4)), Tensor((1, 4, 2))]),
    (r"mat2|(\w+_)?matrix|w_[ih]h", [Tensor((WIDTH, WIDTH))]),
    (r"batch[12]", [Tensor((2, WIDTH, WIDTH))]),
)  # fmt: skip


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


def _folded(name: str) -> str:
    """Parameters that come out of `*args` are numbered after a `#`."""
    return name.lower().partition("#")[0].strip("_")
