"""Whether a call is one that its API is meant for. Python code seldom checks, and so runs any."""

from __future__ import annotations

import re

from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.properties import edges
from everycall.analyzer.checks.probe.properties.subject import Subject, has_size

_UNIT_RANGE = re.compile(
    r"[\[(]-?[01](\.0?)?, ?1(\.0?)?[\])]|between -?[01] and 1\b|\b0 ?(to|-|\.\.) ?1\b"
    r"|probabilities|unit (quat|vec)|rotation matri|data_range|max_val"
)
_GUARD = re.compile(r"(\w+)(?:: [^=,]*)? ?= ?(?:\d(?:\.\d+)?e-\d+|0\.00\d+)\b")
"""A parameter with a tiny default, such as an epsilon or a tolerance."""
_IN_DOCS = r"(?m)^ *{} *(?:: *|\()(.*)"
"""A parameter's type, as NumPy's and Google's styles of docstring give it."""
_NUMBERS = re.compile(r"(<class '|(typing\.)?optional\[)?(typing\.)?(float|int|tuple|list)\b")
_LAST_SIZE = re.compile(r"[\w.*], ?([2-9])[)\]]|\b[a-z\d] ?x ?([2-9])\b")
"""As in `(..., 4)` and `N x 3`."""
_OF_INDICES = re.compile(r"ind(ex|ices)|idx|(^|_)ids$")
LARGE = 50
"""Beyond this, an exponential is about to overflow."""


def is_in_range(subject: Subject) -> bool:
    """False for floats far beyond one, where the docs ask for fractions or unit vectors."""
    is_beyond = any(has_size(leaf, lambda x: x > 5) for leaf in _floats(subject))
    return not (is_beyond and _UNIT_RANGE.search(f"{subject.docs} {subject.signatures}"))


def is_far_fetched(subject: Subject, usual: Subject) -> bool:
    """Beside the API's plain call, and by what its docs and its signature say."""
    if _guards(subject) - _guards(usual):
        return True
    if subject.is_of_the_framework:
        return False
    if has_a_stand_in(subject) or _has_stray_tensor(subject):
        return True
    if any(x.is_inexact or min(x.tolist(), default=0) < 0 for x in _indices(subject, usual)):
        return True
    if _is_swamped(subject) > _is_swamped(usual):
        return True
    pairs = zip(subject.given, usual.given, strict=False)
    if _floats(subject) and any(plain.is_inexact > own.is_inexact for own, plain in pairs):
        return True  # integers stand among floats
    sizes = {(int("".join(found)),) for found in _LAST_SIZE.findall(subject.docs)}
    return any(
        (plain[-1:] in sizes) > (own[-1:] in sizes) for own, plain in _shapes(subject, usual)
    )


def has_another_form(subject: Subject, usual: Subject) -> bool:
    """Than the plain call: in its ranks, a number for a tensor, or two that are broadcast."""
    if subject.is_of_the_framework or edges.is_element_wise(usual):
        return False
    pairs = _shapes(subject, usual)
    more = {len(own) - len(plain) for own, plain in pairs}
    # Modules take batches, and what is written for NumPy often takes one vector.
    has_other_ranks = min(more, default=0) < 0 or (any(more) and not subject.framework.module_types)
    is_broadcast = [len(set(side)) for side in zip(*pairs[:2], strict=True)] == [2, 1]
    return len(subject.given) < len(usual.given) or has_other_ranks or is_broadcast


def may_point_astray(subject: Subject, usual: Subject) -> bool:
    """Whether it has indices of our own making. For speed, few libraries check their bounds."""
    is_ours = subject.source.code != usual.source.code and not subject.is_of_the_framework
    return is_ours and bool(_indices(subject, usual))


def has_a_stand_in(subject: Subject) -> bool:
    """For a function of the user's, which would have had some work to do."""
    return bool(re.search(r"\blambda\b|Identity\b", subject.source.code))


def _shapes(subject: Subject, usual: Subject) -> list[tuple[tuple[object, ...], ...]]:
    pairs = zip(subject.given, usual.given, strict=False)
    return [tuple(tuple(leaf.shape or ()) for leaf in pair) for pair in pairs]


def _floats(subject: Subject) -> list[Leaf]:
    return [leaf for leaf in subject.given if leaf.is_inexact]


def _said_of(name: str, subject: Subject) -> list[str]:
    """A parameter's type, by its annotation and by the docs."""
    annotation = getattr(subject.parameters.get(name), "annotation", "")
    return [str(annotation).lower(), *re.findall(_IN_DOCS.format(name.lower()), subject.docs)]


def _indices(subject: Subject, usual: Subject) -> list[Leaf]:
    """A name is not enough, since a refractive index is a float."""

    def given(call: Subject, name: str) -> list[Leaf]:
        found = leaves(call.inputs.get(call.bound.get(name, "")))
        return [leaf for leaf in found if leaf.shape is not None and leaf.is_numeric]

    def holds_them(name: str) -> bool:
        is_whole = not any(leaf.is_inexact for leaf in given(usual, name))
        is_typed = "longtensor" in " ".join(_said_of(name, subject))
        return is_typed or (is_whole and bool(_OF_INDICES.search(name.lower())))

    return [leaf for name in filter(holds_them, subject.bound) for leaf in given(subject, name)]


def _guards(subject: Subject) -> set[str]:
    """The arguments that move the very numbers which are there to keep results in bounds."""
    names = "|".join(_GUARD.findall(subject.signatures)) or "(?!)"
    return set(re.findall(rf"(?i)\b(?:{names})=[^,)]+", subject.source.code))


def _has_stray_tensor(subject: Subject) -> bool:
    """One that stands where numbers are asked for. NumPy's users often mean both by those."""

    def wants_numbers(name: str) -> bool:
        said = _said_of(name, subject)
        return any(map(_NUMBERS.match, said)) and not re.search("tensor|array", " ".join(said))

    given = (name for name, code in subject.bound.items() if code in subject.tensors)
    return bool(subject.framework.module_types) and any(map(wants_numbers, given))


def _is_swamped(subject: Subject) -> bool:
    """Data may be large or zero. A third tensor is a rate, a bound or a scale, which is not."""
    odd = (
        has_size(leaf, lambda x: x > LARGE) or not has_size(leaf, lambda x: x > 0)
        for leaf in _floats(subject)
    )
    return sum(odd) > 2
