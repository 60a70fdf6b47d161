"""Whether a call that is proved would also run for the reader of a `.dil`, who star-imports."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.names import last_part, resolve
from everycall.lib_scraping.probe.run.scope import reader_scope, star_imports
from everycall.lib_scraping.probe.verify import forms


def is_exported(name: str, imports: Sequence[str]) -> bool:
    """It is not if `__all__` leaves it out, or if a later module has another of that name."""
    return star_imports(name, imports).get(last_part(name)) is resolve(name)


def serve_as_well(name: str, code: str, imports: Sequence[str], scope: Scope) -> bool:
    """Whether star imports bind the target, and every other name as `scope` does."""
    tree = syntax.module(code)
    try:
        theirs = reader_scope(name, "function", imports)
    except Exception:  # a module's `__all__` is wrong
        return False
    same = (theirs.get(word) is scope.names.get(word) for word in syntax.free_names(tree))
    is_chain = len(tree.body) > 1 or _is_public_chain(name, syntax.parse(code))
    is_listed = name.rpartition(".")[0] in imports
    return is_chain and is_listed and is_exported(name, imports) and all(same)


def _is_public_chain(name: str, tree: ast.expr) -> bool:
    root, links = syntax.links(tree)
    words = [getattr(link, "attr", "()") for link in links]
    if syntax.dotted(root) != last_part(name) or words[-1:] != ["()"]:
        return False
    opens = words[0] == "()" or (words[1] == "()" and forms.is_factory(resolve(name), words[0]))
    return opens and not any(word.startswith("_") for word in words)
