"""Models of the built-ins that take or make collections."""

from everycall.analyzer.callgraph.engine.cells import DATA, NOTHING, Values
from everycall.analyzer.callgraph.engine.natives.registry import Models, NativeCall
from everycall.analyzer.callgraph.engine.rules import calls, containers, protocols
from everycall.analyzer.callgraph.engine.values import (
    Arguments,
    Container,
    Instance,
    callables,
)

models = Models()


def _elements(use: NativeCall) -> list[Values]:
    return [protocols.iterate(use.at, values) for values in use.arguments.positional]


def _apply(use: NativeCall, functions: Values, *operands: Values) -> Values:
    return calls.call(
        use.at, (use.site, "applied"), functions, Arguments(list(operands)), "implicit"
    )


@models.of("list", "tuple", "set", "frozenset", "sorted", "reversed", "collections.deque")
@models.of("itertools.chain", "itertools.cycle", "itertools.islice")
def _collect(use: NativeCall) -> Values:
    elements = NOTHING.union(*_elements(use))
    _apply(use, use.arguments.keywords.get("key", NOTHING), elements)
    return containers.holding(use.at, use.site, elements)


@models.of("itertools.chain.from_iterable")
def _flatten(use: NativeCall) -> Values:
    inner = protocols.iterate(use.at, NOTHING.union(*_elements(use)))
    return containers.holding(use.at, use.site, inner)


@models.of("min", "max", "sum", "any", "all", "random.choice")
def _choose(use: NativeCall) -> Values:
    is_several = use.name in ("min", "max") and len(use.arguments.positional) > 1
    options = use.arguments.positional if is_several else _elements(use)[:1]
    chosen = NOTHING.union(*options)
    _apply(use, use.arguments.keywords.get("key", NOTHING), chosen)
    return DATA if use.name in ("any", "all") else chosen


@models.of("dict", "collections.OrderedDict", "collections.defaultdict")
def _dictionary(use: NativeCall) -> Values:
    made = containers.new(use.at, use.site, is_mapping=True)
    if use.name == "defaultdict":
        containers.fill(made, None, _apply(use, use.arguments.at(0)))
    containers.call_method(use.at, use.site, made, "update", use.arguments)
    return frozenset({made})


@models.of("zip", "enumerate", "itertools.product", "itertools.zip_longest")
def _rows(use: NativeCall) -> Values:
    if use.name == "zip" and (transposed := _transposed(use)):
        return transposed
    columns = [DATA, *_elements(use)[:1]] if use.name == "enumerate" else _elements(use)
    spread = protocols.iterate(use.at, use.arguments.rest)
    return containers.holding(use.at, use.site, _row(use, 0, columns, spread))


def _row(use: NativeCall, key: object, placed: list[Values], others: Values) -> Values:
    if use.arguments.rest:
        return containers.holding(use.at, (use.site, key, "any"), others.union(*placed))
    return containers.row(use.at, (use.site, key), placed)


def _transposed(use: NativeCall) -> Values:
    """`zip(*pairs)`, which keeps firsts apart from seconds if all have one known length."""
    given = [*use.arguments.positional, use.arguments.rest]
    items = {each: protocols.known_items(use.at, each) for each in NOTHING.union(*given)}
    lengths = set(map(len, items.values()))
    if len(lengths) != 1 or not all(use.arguments.positional):
        return NOTHING
    rows = []
    for index in range(lengths.pop()):
        *placed, others = [NOTHING.union(*[items[v][index] for v in values]) for values in given]
        rows.append(_row(use, ("row", index), placed, others))
    return containers.row(use.at, (use.site, "rows"), rows) if rows else NOTHING


@models.of("map", "filter", "functools.reduce")
def _map(use: NativeCall) -> Values:
    functions = callables(use.arguments.everything()) or use.arguments.at(0)
    columns = _elements(use)[1:]
    if use.name == "reduce":
        return _apply(use, functions, *columns[:1], *columns[:1])
    results = _apply(use, functions, *columns)
    return containers.holding(
        use.at, use.site, results if use.name == "map" else NOTHING.union(*columns)
    )


@models.of("iter")
def _iterator(use: NativeCall) -> Values:
    given = use.arguments.at(0)
    instances = (each for each in given if type(each) is Instance)
    started = [calls.special(use.at, each, "__iter__") or NOTHING for each in instances]
    return frozenset([each for each in given if type(each) is Container]).union(*started)


@models.of("next")
def _next(use: NativeCall) -> Values:
    return protocols.advance(use.at, use.arguments.at(0)) | use.arguments.at(1)
