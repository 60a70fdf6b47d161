"""The arguments of a backward operator, such as `AvgPoolGrad`, from a call of its forward one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Code, Value

_BACKWARD = re.compile(
    r"(Grad)+(Image|Boxes)?|Backprop(Input|Filter)?|_(backward|backprop|grad)\w*$"
)
_LIKE_THE_RESULT = re.compile(r"\w*(grad\w*|backprop\w*|output)|d?y|result")
_SIZES = re.compile(r"(\w+?)_(tensor_)?(shape|sizes?)")


def forward_names(word: str) -> list[str]:
    """`Conv2D` for `Conv2DBackpropFilter`. Nothing for a name that is no backward operator's."""
    forward = _BACKWARD.sub("", word)
    return [forward] if forward != word else []


def arguments_from(
    code: str, given: Mapping[str, Value], backward: Signature
) -> Iterator[dict[str, Value]]:
    """`given` are the arguments in `code`, which returns the output or a tuple that starts so."""
    first = next(iter(given.values()), None)
    for output in (code, f"{code}[0]") if first else ():
        lent = dict(given)
        for name in (p.name for p in backward.parameters if p.required and p.name not in given):
            if sized := _SIZES.fullmatch(name):
                lent[name] = Code(f"{syntax.atom(given.get(sized[1], first).text)}.shape")
            elif _LIKE_THE_RESULT.fullmatch(name):
                lent[name] = Code(output)
            elif re.search("input|image", name):
                lent[name] = first
        yield lent
