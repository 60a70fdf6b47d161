"""Reads the ways to use an entry from its samples, and adds those that Python itself offers."""

from __future__ import annotations

import ast
import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.backends.recording import record
from everycall.analyzer.checks.probe.observe.comparison import EXACT, compare
from everycall.analyzer.checks.probe.observe.observation import observe
from everycall.analyzer.checks.probe.programs.model import Operation, Slot
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run import preambles
from everycall.lib_scraping.probe.run.handover import hand_over
from everycall.lib_scraping.probe.run.scope import ALIASES
from everycall.lib_scraping.probe.run.subjects import EntryCall, prepared

INDEX = Slot(":")
"""What stands between square brackets."""
MOST_ELEMENTS = 600
HAS_RULES = "runs without data"
"""A trait. Then the framework has rules of its own for which arguments make sense."""
MAY_COPY = "may copy"
"""A trait. Where such an entry has nothing to do, it need not give back its input itself."""
MAY_DRAW = "may draw"
"""A trait. With other options it is random, and only a shortcut lets integers through."""
_MOST_WAYS, _RANDOM = 14, "are random"
_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "lt": "<", "ge": ">=", "and": "&", "or": "|",
}  # fmt: skip
_IN_PLACE = ("add", "sub", "mul")
_WORDS = {"truediv": ("div",), "matmul": ("matmul", "mm", "bmm"), "getitem": ("getitem", "slice")}


class Unfit(Exception):
    """A call cannot be a step, for the reason given."""


def ways_of(sources: Sequence[EntryCall], framework: Framework) -> tuple[list[Operation], str]:
    """Those that differ in more than their numbers. With none, why the first call is unfit."""
    found, reasons = dict[object, Operation](), []
    for source in sources:
        try:
            operation, codes, scope = _read(source, framework)
            if len(found) < _MOST_WAYS and (key := _gist(operation)) not in found:
                found[key] = _tried(operation, codes, scope, framework)
        except Unfit as reason:
            reasons.append(str(reason))
        except (Exception, SystemExit):
            reasons.append("do not run apart from their samples")
    ways = list(found.values())
    draws = _RANDOM in reasons
    computes = draws or 2 * sum(way.kind == "computes" for way in ways) > len(ways)
    shared = [MAY_COPY] * computes + [MAY_DRAW] * draws
    shared += [HAS_RULES] * any(HAS_RULES in way.traits for way in ways)
    ways = [way._replace(traits=tuple(dict.fromkeys([*way.traits, *shared]))) for way in ways]
    return ways, "" if ways else reasons[0]


def _gist(operation: Operation) -> object:
    def gist(slot: Slot) -> object:
        is_numeric = not slot.is_object and any(map(str.isdigit, slot.code))
        return (len(slot.shape), "float" in slot.dtype) if slot.dtype else is_numeric or slot.code

    return operation.form, *map(gist, operation.slots)


def _read(source: EntryCall, framework: Framework) -> tuple[Operation, list[str], Scope]:
    """With the code of each of the sample's arguments, and the scope in which that runs."""
    scope = prepared(source)
    given = hand_over(source.code, scope, framework.is_tensor)
    names, imports = _imported(preambles.for_function(source.preamble, source.code))
    slots, codes, used = list[Slot](), list[str](), set[str]()

    def in_full(node: ast.AST) -> str:
        free = syntax.free_names(node)
        if not all(x in names or x.startswith("_gap") or syntax.is_builtin(x) for x in free):
            raise Unfit("need earlier statements")
        used.update(imports[name] for name in free & names.keys())
        return ast.unparse(syntax.replace_names(node, names))

    def gap(slot: Slot, code: str) -> ast.expr:
        slots.append(slot)
        codes.append(code)
        return ast.Name(f"_gap{len(slots) - 1}_", ast.Load())

    def hollowed(node: ast.expr) -> ast.expr:
        text = ast.unparse(node)
        if code := given.inputs.get(text):
            return gap(_tensor_slot(scope.evaluate(code), framework), code)
        if code := given.held.get(text):
            return gap(Slot(in_full(syntax.parse(code)), is_object=True), code)
        if isinstance(node, (ast.List, ast.Tuple)) and syntax.free_names(node):
            return type(node)(list(map(hollowed, node.elts)), ast.Load())
        return gap(Slot(in_full(node)), text)

    call = syntax.parse(given.body[-1])
    if not isinstance(call, ast.Call):
        raise Unfit("end in no call")
    if ast.unparse(call.func) in given.held:
        call.func = hollowed(call.func)
    elif isinstance(call.func, ast.Attribute) and _is_given(call.func.value, given):
        call.func.value = hollowed(call.func.value)
    # Sizes that are passed one by one, as to `expand`, are one slot, so that there can be more.
    is_spread = len(call.args) > 1 and all(map(_is_integer, call.args))
    spread = ", ".join(map(ast.unparse, call.args))
    call.args = [gap(Slot(spread), spread)] if is_spread else list(map(hollowed, call.args))
    for keyword in call.keywords:
        keyword.value = hollowed(keyword.value)
    form = in_full(call).replace("{", "{{").replace("}", "}}")
    for number in range(len(slots)):
        form = form.replace(f"_gap{number}_", f"{{{number}}}")
    return Operation(source.name, form, tuple(slots), tuple(sorted(used))), codes, scope


def _is_given(node: ast.expr, given: Any) -> bool:
    return ast.unparse(node) in {*given.inputs, *given.held}


def _is_integer(node: ast.expr) -> bool:
    return ast.unparse(node).lstrip("-").isdigit()


def _tensor_slot(live: Any, framework: Framework) -> Slot:
    if not framework.is_plain_tensor(live):
        raise Unfit("take no plain tensors")
    shape, dtype = framework.describe(live)
    sizes = tuple(size or 0 for size in shape)
    if not 0 < math.prod(sizes) <= MOST_ELEMENTS or dtype not in framework.dtypes:
        raise Unfit("take no small tensors of numbers")
    return Slot("", sizes, dtype)


def _imported(preamble: Sequence[str]) -> tuple[dict[str, ast.expr], dict[str, str]]:
    """What a program writes for each name, and its import. Two entries may share a last name."""
    shorts = {full: short for short, full in ALIASES.items()}
    names, imports = {}, {}
    for statement in syntax.module("\n".join(preamble)).body:
        if isinstance(statement, ast.Import):
            for name, _ in syntax.imported_names(statement):
                names[name] = syntax.parse(short := shorts.get(name, name))
                imports[name] = (
                    f"import {name} as {short}" if short != name else ast.unparse(statement)
                )
        elif isinstance(statement, ast.ImportFrom) and (module := statement.module):
            home = max((x for x in shorts if f"{module}.".startswith(f"{x}.")), default=None)
            for name, full in syntax.imported_names(statement):
                text = ast.unparse(full)
                names[name] = syntax.parse(text.replace(home, shorts[home], 1) if home else text)
                imports[name] = f"import {home} as {shorts[home]}" if home else f"import {module}"
    return names, imports


def _tried(
    operation: Operation, codes: Sequence[str], scope: Scope, framework: Framework
) -> Operation:
    """With what a run shows. Raises `Unfit` if no two runs of a program with it need agree."""
    scope.evaluate("\n".join(operation.imports) or "pass")
    made = {at: f"_{at}" for at, x in enumerate(operation.slots) if x.dtype or x.is_object}
    filled = (made.get(at, slot.code) for at, slot in enumerate(operation.slots))
    expression = operation.form.format(*filled)
    function = scope.evaluate(f"lambda {', '.join(made.values())}: {expression}")
    given = [scope.evaluate(codes[at]) for at in made]
    with chance.fresh_memory_holding(17):
        seen = observe(function, given, generators=chance.generators, reraise=True)
    results = [leaf for leaf in seen.result if leaf.shape is not None]
    if not results or any(leaf.type not in framework.dtypes for leaf in results):
        raise Unfit("give no tensors of numbers")
    writes = bool(seen.written("inputs"))
    with chance.fresh_memory_holding(255):  # which fills it with zeros, so bools differ too
        again = seen if writes else observe(function, given, reraise=True)
    if seen.drew or compare(seen.result, again.result, EXACT):
        raise Unfit(_RANDOM)
    recorded = record(lambda: function(*given), framework)
    traits = recorded.traits(framework)
    if "decomposes" in traits:
        raise Unfit("have several right results")
    if "hides an alias" in traits:
        raise Unfit("share memory unknown to the compiler")
    if "reads values" in traits or not _is_traceable(function, given, scope, framework):
        raise Unfit("need their inputs' values in Python")
    numbers = {x for leaf in seen.given if leaf.shape is not None for x in leaf.tolist()}
    moves = len(numbers) > 2 and numbers.issuperset(results[0].tolist())
    only = recorded.operators[0].split(".")[1:2] if len(recorded.operators) == 1 else []
    scope.names.update(zip(made.values(), given, strict=True))
    has_rules = runs_without_data(expression, list(made.values()), scope, framework)
    return operation._replace(
        traits=traits + (HAS_RULES,) * has_rules,
        words=tuple(dict.fromkeys([last_part(operation.entry), *only])),
        kind="writes" if writes else "moves" if moves or seen.shared else "computes",
    )


def _is_traceable(function: Any, given: Sequence[Any], scope: Scope, framework: Framework) -> bool:
    if not framework.shapes_of or not all(map(framework.is_tensor, given)):
        return True
    scope.names.update(_function=function, _given=given)
    with contextlib.suppress(Exception):
        scope.evaluate(
            f"{framework.import_line}\n{framework.shapes_of.format('_function', '*_given')}"
        )
        return True
    return False


def runs_without_data(
    expression: str, tensors: Sequence[str], scope: Scope, framework: Framework
) -> bool:
    """With these variables of the scope on a device that knows only shapes and dtypes."""
    device = framework.dataless_device
    if not device or not tensors or not all(framework.is_tensor(scope.names[x]) for x in tensors):
        return False
    moved = ", ".join(f"{x}={framework.on_device(x, device)}" for x in dict.fromkeys(tensors))
    with contextlib.suppress(Exception):
        scope.evaluate(f"(lambda {moved}: {expression})()")
        return True
    return False


def at_hand(framework: Framework, dtypes: Sequence[str]) -> Iterator[Operation]:
    """Indexing, slice assignment, operators and casts."""
    tensor, number = Slot("", (2, 3), "float32"), Slot("2.0")

    def named(word: str, form: str, *slots: Slot, kind: Any = "computes") -> Operation:
        entry, words = f"{framework.tensor_types[0]}.__{word}__", _WORDS.get(word, (word,))
        return Operation(entry, form, slots, words=words, kind=kind)

    yield named("getitem", "{0}[{1}]", tensor, INDEX, kind="moves")
    for source in (tensor, tensor, tensor, number) if framework.assigning else ():
        yield named("setitem", framework.assigning, tensor, INDEX, source, kind="writes")
    yield named("neg", "-{0}", tensor)
    yield named("matmul", "{0} @ {1}", tensor, tensor._replace(shape=(3, 2)))._replace(
        traits=("accumulates",)
    )
    for word, sign in _OPERATORS.items():
        for other in (tensor, number, Slot("2")):
            yield named(word, f"{{0}} {sign} {{1}}", tensor, other)
            if word in _IN_PLACE and framework.writes_in_place:
                yield named(f"i{word}", f"{{0}} {sign}= {{1}}", tensor, other, kind="writes")
    form = framework.cast("_x", "float32").replace(framework.dtype("float32"), "{1}")
    name = last_part(form.partition("(")[0])
    owner = framework.tensor_types[0] if form.startswith("_x") else framework.name
    for dtype in dtypes:
        slots = tensor, Slot(framework.dtype(dtype))
        words = name, "convert_element_type"
        yield Operation(f"{owner}.{name}", form.replace("_x", "{0}"), slots, (), ("casts",), words)
