"""Better arguments for a call that works. Each function gives the values that it would change."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import (
    Numbers,
    Shape,
    Tensor,
    Value,
    Written,
    map_leaves,
    map_tensors,
    tensors_of,
)
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.guess import shapes
from everycall.lib_scraping.probe.search.polish.inputs import Input, Inputs

Values = dict[Slot, Value]

_UNSIGNED = re.compile(
    r"^(\w+_)?(y|preds?|targets?|labels?|gt|true|weights?|scales?|rates?|alpha|beta|p|q)\b(?!.*logit)"
    r"|image|img|rgb|pixel|prob|mask|\bstd|\bvar(iance)?\b|_var\b|sigma|depth|box|count|concentr"
    r"|positive|non-?negative|\[0, ?1|\(0, ?1|between 0"
)
_BINARY = re.compile(r"^(\w+_)?(mask|seg)(s|_\w+)?\b|binari[sz]ed|one-?hot|binary (mask|tensor|im)")
_WHOLE = re.compile(r"ind(ex|ices)|idx|\bids\b|integer|\bint(32|64)|label|class|shape|size|ax[ie]s")
_SPATIAL = re.compile(r"spatial dim|\b[BN][CN]?H\[?W|\b[BN], ?[CN], ?H, ?W|(pixel|voxel)s?\b")
_IS_DATA = re.compile(r"^\w+ [^.]{0,40}(array|tensor|matri(x|ces)|vectors?)\b")
_ENDS = (
    *(("min", "max"), ("lower", "upper"), ("low", "high"), ("start", "stop"), ("start", "end")),
    ("^a$", "b"),
)
_ROTATION = re.compile(r"rotation|rot_?mat|orthogonal|orthonormal|^r\d?\b")
_TURN = Numbers((0.36, 0.48, -0.8, -0.8, 0.6, 0.0, 0.48, 0.64, 0.6))
_PLACE = re.compile(r"dim|ax[ie]s|ind|idx|seed|start|begin|offset|min|low|pad|diag|^[ijk]$|#")


@dataclass(frozen=True)
class Subject:
    call: Program
    inputs: Inputs
    framework: Framework
    doc: str

    def retensor(self, change: Callable[[Input, Tensor], Tensor]) -> Values:
        def changed(each: Input) -> Value:
            return map_tensors(each.value, lambda tensor: change(each, tensor))

        return {slot: changed(each) for slot, each in self.inputs.items()}

    @property
    def fed(self) -> Values:
        """What the last step computes on."""
        steps = self.call.steps
        return {
            slot: each.value
            for slot, each in self.inputs.items()
            if slot[0] == len(steps) - 1 or steps[slot[0]].callee is None
        }


Change = Callable[[Subject], Values]


def _is_float(tensor: Tensor) -> bool:
    return "float" in tensor.dtype


def use_floats(subject: Subject) -> Values:
    """Examples write `[1, 2, 3]` or `1.0` for short, and leave nothing to differentiate."""
    tensors = tensors_of([each.value for each in subject.inputs.values()])
    for slot, each in list(subject.inputs.items())[:1] if not tensors else ():
        is_data = each.parameter.type.admits("tensor") and each.parameter.name in ("x", "input")
        if is_data and type(each.value) in (int, float):
            return {slot: Tensor((2, shapes.WIDTH))}
    if any(map(_is_float, tensors)):
        return {}
    return subject.retensor(
        lambda each, t: (
            t.but(dtype="float32")
            if each.is_shown and "int" in t.dtype and not _WHOLE.search(each.words)
            else t
        )
    )


GAP_SHAPES = ((shapes.WIDTH, shapes.WIDTH), (2, shapes.WIDTH, shapes.WIDTH), (shapes.WIDTH,))


def fill_gaps(subject: Subject, shape: Shape) -> Values:
    """A required array that the search got past with `None` or with one number."""
    return {
        slot: Tensor(shape)
        for slot, each in subject.inputs.items()
        if each.parameter.required and not each.is_shown and _IS_DATA.search(each.words)
        if each.value is None
        or (each.value in ([1], [1, 1], 1, 2) and not _WHOLE.search(each.words))
    }


def vary_constants(subject: Subject) -> Values:
    return subject.retensor(lambda _, t: t.but(fill="random") if _is_blank(t) else t)


def spread_out(subject: Subject) -> Values:
    """An interpolation gives NaN outside its grid, so ones may be the first values that work."""
    return subject.retensor(
        lambda _, t: t.but(fill="range" if len(t.shape) == 1 else "random") if _is_blank(t) else t
    )


def _is_blank(tensor: Tensor) -> bool:
    is_picture = tensor.dtype == "bool" and len(tensor.shape) > 1
    return (_is_float(tensor) or is_picture) and tensor.fill in ("zeros", "ones")


def open_ranges(subject: Subject) -> Values:
    """From 0.5 to 0.5 is no range."""
    numbers = {s: e.value for s, e in subject.inputs.items() if type(e.value) in (int, float, bool)}
    return {
        high: numbers[low] + 2
        for low in numbers
        for start, end in _ENDS
        if (high := (low[0], re.sub(start, end, low[1]))) != low and high in numbers
        if numbers[high] <= numbers[low]
    }


def resize(subject: Subject, by: int) -> Values:
    """Cropping or padding to the size that the input has."""
    sides = {side for t in tensors_of(subject.fed) for side in t.shape if side > shapes.WIDTH}

    def moved(leaf: Value) -> Value:
        return leaf + by if type(leaf) is int and leaf in sides else leaf

    return {slot: map_leaves(each.value, moved) for slot, each in subject.inputs.items()}


def add_space(subject: Subject) -> Values:
    """A loss over images accepts `(batch, classes)` too, and then has no pixels to sum over."""
    if not _SPATIAL.search(subject.doc):
        return {}
    image = shapes.usual_shape(4, subject.framework.channels_last)
    flat = ((2, shapes.WIDTH), (1, shapes.WIDTH, shapes.WIDTH))
    return {
        slot: value.but(shape=image)
        for slot, value in subject.fed.items()
        if isinstance(value, Tensor) and value.shape in flat and not subject.inputs[slot].is_shown
    }


def double_batch(subject: Subject) -> Values:
    """With a batch of one, code that mixes up its samples gives the right answer."""
    single = [t for t in tensors_of(subject.fed) if t.shape[:1] == (1,)]
    if not any(len(t.shape) > 2 and t.fill in ("random", "signed") for t in single):
        return {}

    def doubled(tensor: Tensor) -> Tensor:
        is_free = tensor in single and not isinstance(tensor.fill, Written)
        return tensor.but(shape=(2, *tensor.shape[1:])) if is_free else tensor

    return {slot: map_tensors(value, doubled) for slot, value in subject.fed.items()}


def add_samples(subject: Subject) -> Values:
    """A loss over pairs of samples is zero until two of them share a label and two do not."""

    def grown(each: Input, tensor: Tensor) -> Tensor:
        if tensor.shape[:1] != (1,) or isinstance(tensor.fill, Written):
            return tensor
        is_label = len(tensor.shape) == 1 and "label" in each.parameter.name
        fill = Numbers((0, 1)) if is_label else tensor.fill
        return tensor.but(shape=(6, *tensor.shape[1:]), fill=fill)

    return {slot: value for slot, value in subject.retensor(grown).items() if slot in subject.fed}


def make_masks(subject: Subject) -> Values:
    """Stripes, since a random mask is now and then all false. No two masks are alike."""
    periods = iter(range(3, 1000))

    def striped(each: Input, tensor: Tensor) -> Tensor:
        is_plain = tensor.fill in ("random", "zeros", "ones", "identity") and tensor.size > 3
        is_mask = _BINARY.search(each.words) and not re.search("logit|probab", each.words)
        if not is_mask or not is_plain or (tensor.dtype, tensor.fill) == ("bool", "random"):
            return tensor
        counted = Tensor(tensor.shape, subject.framework.default_integer, "range")
        code = f"{atom(subject.framework.spell(counted))} % {next(periods)} > 0"
        return tensor.but(fill=Written(code, tensor.shape, "bool"))

    return subject.retensor(striped)


def use_both_signs(subject: Subject) -> Values:
    """On [0, 1), `relu` and `abs` are the identity."""

    def signed(each: Input, tensor: Tensor) -> Tensor:
        is_free = tensor.fill == "random" and _is_float(tensor) and tensor.size > 2
        return tensor.but(fill="signed") if is_free and not _UNSIGNED.search(each.words) else tensor

    return subject.retensor(signed)


def move_numbers(subject: Subject) -> Values:
    """A rotation by zero, and a scaling by one."""
    return {
        slot: type(each.value)(2 if each.value or type(each.value) is int else 0.5)
        for slot, each in subject.inputs.items()
        if type(each.value) in (int, float) and each.value in (0, 1)
        if not _PLACE.search(slot[1])
        and (not each.value or re.search("scale|factor|gain", slot[1]))
    }


def switch_on(subject: Subject) -> Values:
    """Dropout acts only in training, and a jitter's strengths are zero unless they are given."""
    values: Values = {}
    for slot, parameter in subject.call.parameters().items():
        now = subject.inputs[slot].value if slot in subject.inputs else parameter.default
        if slot[1] in ("train", "training") and not now:
            values[slot] = True
        elif slot not in subject.inputs and type(now) is float and not now:
            values.update({} if _PLACE.search(slot[1]) else {slot: 0.5})
    return values


def leave_identity(subject: Subject) -> Values:
    """The sum is still symmetric and positive definite."""
    return subject.retensor(
        lambda _, t: (
            t.but(wrap="{} + 0.25")
            if t.fill == "identity" and t.wrap == "{}" and _is_float(t)
            else t
        )
    )


def turn_rotations(subject: Subject) -> Values:
    """The identity is the first matrix that passes for a rotation, and it rotates by zero."""

    def turned(each: Input, tensor: Tensor) -> Tensor:
        is_blank = tensor.fill == "identity" and tensor.shape[-2:] == (3, 3) and _is_float(tensor)
        return tensor.but(fill=_TURN) if is_blank and _ROTATION.search(each.words) else tensor

    return subject.retensor(turned)


def tell_apart(subject: Subject) -> Values:
    """The distance between a thing and itself."""
    tensors = [
        (s, each.value) for s, each in subject.inputs.items() if isinstance(each.value, Tensor)
    ]
    return {
        slot: tensor.but(fill="random")
        for at, (slot, tensor) in enumerate(tensors)
        if tensor.fill == "zeros"
        or (isinstance(tensor.fill, (Numbers, Written)) and tensor in dict(tensors[:at]).values())
    }


IMPROVEMENTS: tuple[Change, ...] = (
    use_floats,
    open_ranges,
    add_space,
    double_batch,
    make_masks,
    vary_constants,
    turn_rotations,
    use_both_signs,
)
"""For any call that the search has found. A mask is made once its shape is settled."""

REMEDIES: tuple[Change, ...] = (
    vary_constants,
    spread_out,
    move_numbers,
    switch_on,
    leave_identity,
    tell_apart,
    add_samples,
    partial(resize, by=-2),
    partial(resize, by=2),
)
"""For a call whose result shows nothing."""
