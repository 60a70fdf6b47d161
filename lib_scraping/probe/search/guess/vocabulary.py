"""The words that a callable's neighbours use for a parameter, such as `'db1'` for `wavelet`."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Sequence
from functools import cache

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import found_at, last_part
from everycall.lib_scraping.probe.examples.reduce import statements_in
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of

_WORDS, _NEIGHBOURS_READ = 3, 40


@cache
def words_for(parameter: str, neighbours: Sequence[str]) -> list[str]:
    """From their examples and their defaults, the most common first."""
    mentioning = (name for name in neighbours if parameter in doc_of(found_at(name)))
    said = [w for n in itertools.islice(mentioning, _NEIGHBOURS_READ) for w in _words(parameter, n)]
    plain = [word for word in said if 0 < len(word) <= 24 and "/" not in word]
    return sorted(dict.fromkeys(plain), key=lambda word: -plain.count(word))[:_WORDS]


def _words(parameter: str, name: str) -> Iterator[str]:
    thing = found_at(name)
    parameters = signatures_of(thing)[0].parameters
    names = [each.name for each in parameters]
    if parameter not in names:
        return
    if isinstance(default := parameters[names.index(parameter)].default, str):
        yield default
    for node in (node for line in statements_in(doc_of(thing)) for node in ast.walk(line)):
        if isinstance(node, ast.Call) and last_part(syntax.dotted(node.func) or "") == last_part(
            name
        ):
            given = [
                *zip(names, node.args, strict=False),
                *((k.arg, k.value) for k in node.keywords),
            ]
            for key, value in given:
                if (
                    key == parameter
                    and isinstance(value, ast.Constant)
                    and isinstance(value.value, str)
                ):
                    yield value.value
