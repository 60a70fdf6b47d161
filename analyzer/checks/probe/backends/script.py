"""Writes a catalog's call as a script. A check runs that script, and so does its reproducer."""

from __future__ import annotations

import ast
import importlib.util
import itertools
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from everycall.analyzer.checks.probe.observe.copies import copy_of
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.probe.run import preambles
from everycall.lib_scraping.probe.run.handover import hand_over
from everycall.lib_scraping.probe.run.subjects import EntryCall, prepared

_file_numbers = itertools.count()
_TEMPLATE = '''\
def {name}(seed=1):
    """The call and its inputs, the same every time. `seed` is for what the call itself draws."""
{imports}
    class Call{base}:
{constructor}        def {method}({parameters}):
{body}

    seed_with(0)
{earlier}    made = Call(), {inputs}
    seed_with(seed)
    return made
'''


class Script:
    """Python source that defines `build()`, and whatever else is added."""

    def __init__(self, framework: str, source: EntryCall, function: str = "build") -> None:
        scope = prepared(source)
        seeded = [f for f in frameworks.loaded() if f.name in (framework, "numpy")]
        states = [f.random_state() for f in seeded]
        self.setup = preambles.for_function(source.preamble, source.code)
        given = hand_over(source.code, scope, frameworks.BY_NAME[framework].is_tensor)
        held = [f"{name} = {code}" for name, code in given.held.items()]
        base, method = frameworks.BY_NAME[framework].call_class
        self._imports = {"import random", *(f.import_line for f in seeded)}
        # Bound only inside `build`, a library's `sum` or `random` hides nothing from the rest.
        local = [line for line in self.setup if line not in self._imports]
        constructor = _block(
            ["def __init__(self):", _block(["super().__init__()"] * bool(base) + held, 1), "\n"], 2
        )
        seeding = ["random.seed(seed)", *(f.seed_line for f in seeded if f.seed_line)]
        drawn = [
            f for f, was in zip(seeded, states, strict=True) if not was or f.random_state() != was
        ]
        for each in filter(lambda f: f.seed_line, drawn):
            self.setup += [each.import_line] * (each.import_line not in self.setup)
            self.setup.append(each.seed_line.replace("(seed)", "(0)"))
        self.form = (*given.earlier, *held, *given.body)
        """All that it does but make its inputs."""
        self._definitions = [
            f"def seed_with(seed):\n{_block(seeding, 1)}",
            _TEMPLATE.format(
                name=function,
                imports=_block([*local, ""], 1),
                earlier=_block([*given.earlier, ""], 1),
                base=base and f"({base})",
                constructor=constructor if held else "",
                method=method,
                parameters=", ".join(["self", *given.inputs]),
                body=_block([*given.body[:-1], f"return {given.body[-1]}"], 3),
                inputs=ast.unparse(ast.Tuple(list(map(syntax.parse, given.inputs.values())))),
            ),
        ]

    def add(self, *sources: str) -> None:
        self._definitions = list(dict.fromkeys([*self._definitions, *sources]))

    def include(self, other: Script) -> None:
        self._imports |= other._imports
        self.add(*other._definitions)

    def copy_in(self, *functions: Callable[..., Any]) -> None:
        """Add functions of ours, with all that they use."""
        copy = copy_of(*functions)
        self._imports.update(copy.imports)
        self.add(*copy.definitions)

    def __str__(self) -> str:
        order = sorted(self._imports, key=lambda x: ("__future__" not in x, x[0] == "f", x))
        blocks = ["\n".join(order), *self._definitions]
        return "\n\n\n".join(block.strip() for block in blocks) + "\n"


def _block(lines: Sequence[str], level: int) -> str:
    return textwrap.indent("\n".join(lines), "    " * level)


def imported(source: str) -> ModuleType:
    """From a real file, because AutoGraph and TorchScript read a function's source."""
    path = Path(f"call_{next(_file_numbers)}.py").absolute()
    path.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
