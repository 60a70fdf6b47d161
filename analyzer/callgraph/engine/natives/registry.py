"""How a function that has no source is given a model."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from everycall.analyzer.callgraph.engine.cells import Values
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.values import Arguments


class NativeCall(NamedTuple):
    at: Activation
    site: Hashable
    name: str
    arguments: Arguments


Model = Callable[[NativeCall], Values]


class Models(dict[str, Model]):
    """Models by the dotted name of their function, with `builtins.` left out."""

    def of(self, *names: str) -> Callable[[Model], Model]:
        def register(model: Model) -> Model:
            self.update(dict.fromkeys(names, model))
            return model

        return register
