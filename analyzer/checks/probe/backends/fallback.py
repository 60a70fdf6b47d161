"""Tells whether a backend has run a call itself, or has left it to the eager code."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from everycall.analyzer.checks.probe.backends.messages import Way
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.trees import flat


class FallbackWatch:
    """Made just before one compilation."""

    def __init__(self, way: Way) -> None:
        self._way, self._framework = way, frameworks.BY_NAME[way.framework]
        self._graphs = self._framework.part("graphs") if "graphs" in self._framework.parts else None
        if self._graphs:
            self._graphs.forget()

    @property
    def has_captured(self) -> bool:
        """Whether the framework's own compiler has taken the call, to hand its graphs on."""
        return bool(self._graphs and self._graphs.has_captured())

    def reason(self, call: Any, compiled: Any, run: Callable[[Any], object]) -> str | None:
        """Why the backend was not tested, if so. `run(function)` makes the call once more."""
        way, reasons = self._way, list[str]()
        is_eager = way.operator or way.backend == "eager" or way.abilities.runs_eager_kernels
        if way.allow_fallback or is_eager:
            return None

        def watched(*inputs: Any) -> Any:
            if self._graphs and self.has_captured:
                return self._graphs.watch(compiled, call, inputs, bool(way.definition), reasons)
            with self._eager_results(call) as eager:
                result = compiled(*inputs)
            if any(self._is_part_of(result, each) for each in eager):
                reasons.append("it returns the eager result")
            return result

        run(watched)
        return next(iter(reasons), None)

    def _is_part_of(self, result: Any, eager: Any) -> bool:
        own, theirs = (
            {id(x) for x in flat(each) if self._framework.is_tensor(x)} for each in (result, eager)
        )
        return result is eager or (bool(own) and own <= theirs)

    @contextlib.contextmanager
    def _eager_results(self, call: Any) -> Iterator[list[Any]]:
        """Not those of a run under other settings, as when a backend is a dispatch mode."""
        kind, method = type(call), self._framework.call_class[1]
        original, usual, results = getattr(kind, method), self._framework.settings(), []

        def noting(*inputs: Any) -> Any:
            result = original(*inputs)
            if self._framework.settings() == usual:
                results.append(result)
            return result

        setattr(kind, method, noting)
        try:
            yield results
        finally:
            setattr(kind, method, original)
