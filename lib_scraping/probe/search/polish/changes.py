"""Better arguments for a call that works."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Tensor, Value, Written, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.guess.shapes import WIDTH, usual_shape

_UNSIGNED = re.compile(
    r"^(\w+_)?(y|preds?|targets?|labels?|gt|true|weights?|scales?|rates?|alpha|beta|p|q)\b(?!.*logit)"
    r"|image|img|rgb|pixel|prob|mask|\bstd|\bvar(iance)?\b|_var\b|sigma|depth|box|count|concentr"
    r"|positive|non-?negative|\[0, ?1|\(0, ?1|between 0"
)
_WHOLE = re.compile(r"ind(ex|ices)|idx|\bids\b|integer|\bint(32|64)|label|class|shape|size|ax[ie]s")
_SPATIAL = re.compile(r"spatial dim|\b[BN][CN]?H\[?W|\b[BN], ?[CN], ?H, ?W|(pixel|voxel)s?\b")


@dataclass(frozen=True)
class Subject:
    call: Program
    """With the tensors and numbers that an example writes as values, which edits can reach."""
    shown: list[Slot]
    """The arguments that an example passes, as opposed to the search."""
    framework: Framework
    doc: str

    @property
    def fed(self) -> list[Slot]:
        """What the last step computes on."""
        steps = self.call.steps
        return [s for s in self.call.slots() if s[0] == len(steps) - 1 or not steps[s[0]].callee]

    def tensors(self, slots: list[Slot]) -> list[Tensor]:
        return tensors_of([self.call[slot] for slot in slots])

    def not_about(self, pattern: re.Pattern[str]) -> list[Slot]:
        """The arguments whose names and docs do not match."""
        about = {s: f"{p.name} {p.doc[:240]}".lower() for s, p in self.call.parameters().items()}
        return [slot for slot in self.call.slots() if not pattern.search(about[slot])]


Change = Callable[[Subject], Program]


def use_floats(subject: Subject) -> Program:
    """Examples write `[1, 2, 3]` for short, and leave nothing to differentiate."""
    if any("float" in tensor.dtype for tensor in subject.tensors(subject.call.slots())):
        return subject.call
    cast = edits.dtype("float32").where(lambda t: "int" in t.dtype and type(t.fill) is not Written)
    return cast(subject.call, [s for s in subject.not_about(_WHOLE) if s in subject.shown])


def add_space(subject: Subject) -> Program:
    """A loss over images accepts `(batch, classes)` too, and then has no pixels to sum over."""
    guessed = [s for s in subject.fed if s not in subject.shown and _SPATIAL.search(subject.doc)]
    image = edits.shape(usual_shape(4, subject.framework.channels_last))
    return image.where(lambda t: t.shape in ((2, WIDTH), (1, WIDTH, WIDTH)))(subject.call, guessed)


def double_batch(subject: Subject) -> Program:
    """With a batch of one, code that mixes up its samples gives the right answer."""
    drawn = (t.shape for t in subject.tensors(subject.fed) if t.fill in ("random", "signed"))
    is_single = any(len(shape) > 2 and shape[0] == 1 for shape in drawn)
    return edits.batch(2)(subject.call, subject.fed) if is_single else subject.call


def vary_constants(subject: Subject) -> Program:
    """Zeros and ones hide most faults."""
    blank = edits.fill("random").where(lambda t: "float" in t.dtype and t.fill in ("zeros", "ones"))
    return blank(subject.call)


def use_both_signs(subject: Subject) -> Program:
    """On [0, 1), `relu` and `abs` are the identity."""
    signed = edits.fill("signed").where(lambda t: "float" in t.dtype and t.size > 2)
    return signed.like(fill="random")(subject.call, subject.not_about(_UNSIGNED))


def resize(subject: Subject) -> Program:
    """Cropping or scaling to the size that the input has only copies it."""
    sides = {side for t in subject.tensors(subject.fed) for side in t.shape if side > WIDTH}

    def smaller(leaf: Value) -> Value:
        return leaf - 2 if type(leaf) is int and leaf in sides else leaf

    return edits.Edit("smaller", smaller)(subject.call)


IMPROVEMENTS = (use_floats, add_space, double_batch, vary_constants, use_both_signs)
"""For any call that the search has found."""

REMEDIES = (vary_constants, resize)
"""For a call whose result shows nothing."""
