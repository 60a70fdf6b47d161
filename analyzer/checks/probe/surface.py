"""The probe's side of `diff`: what one version offers, and where it is."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe.observe.parts import portable
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import definition_of, resolve, root_of
from everycall.lib_scraping.probe.host.channel import mark


class Parameter(NamedTuple):
    name: str
    kind: str
    default: str | None


class Api(NamedTuple):
    definition: str
    """Its module and qualified name, as in a call graph."""
    signature: str | None = None
    parameters: Sequence[Parameter] = ()


def surface(names: Sequence[str], fatal: Container[str]) -> dict[str, Api]:
    """The names that lead to a callable here, with where it is defined and what it takes."""
    found = {}
    for name in (name for name in names if name not in fatal):
        mark(name)
        try:
            thing = resolve(name)
            if callable(thing):
                found[name] = _api(thing)
        except (Exception, SystemExit):
            continue
    return found


def _api(thing: Any) -> Api:
    """Without annotations, whose spelling changes far more often than what a call accepts."""
    definition = definition_of(inspect.unwrap(thing)).replace(".<locals>", "")
    try:
        parameters = inspect_signature(thing).parameters.values()
        bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        described = [
            Parameter(
                p.name, p.kind.description, None if p.default is p.empty else _text(p.default)
            )
            for p in bare
        ]
        return Api(definition, _text(inspect.Signature(bare)), described)
    except Exception:  # written in C, or anything at all inside __signature__
        return Api(definition)


def home(library: str) -> str:
    """The file or folder that a library is imported from."""
    module = sys.modules[root_of(library)]
    return str(Path(next(iter(getattr(module, "__path__", ())), module.__file__ or "")).resolve())


def _text(value: object) -> str:
    text = value if isinstance(value, inspect.Signature) else repr(value)
    return portable(str(text)).encode(errors="replace").decode()
