"""Holds two runs against each other, model by model and pass by pass."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

import msgspec

from everycall.analyzer.passes.compare.isomorphism import Classifier, Edge
from everycall.analyzer.passes.dumps import Dumps
from everycall.analyzer.passes.model import Change, Model
from everycall.analyzer.passes.ordering import in_step

# A name in more sub-graphs than this (`x`, `output`) does not tell them apart.
_COMMON_NAME = 16

_Pair = tuple[int, int]
Status = Literal["same", "different", "new", "missing"]


class PassComparison(msgspec.Struct, frozen=True):
    """`ref` and `target` count sub-graphs, and `differing` those of both that found no match.

    The lists hold indexes. Unmatched sub-graphs that share node names come first, side by side.
    """

    status: Status
    ref: int
    target: int
    differing: int
    reordered: bool
    matched: list[tuple[str, str]]
    unmatched_ref: list[str]
    unmatched_target: list[str]


class Step(msgspec.Struct, frozen=True):
    pass_name: str = msgspec.field(name="pass")
    index: str


class Parting(msgspec.Struct, frozen=True):
    """What each pipeline did after `shared` like sub-graphs. None is the end of a pipeline."""

    shared: int
    ref: Step | None
    target: Step | None


class ModelComparison(msgspec.Struct, frozen=True):
    """`passes` has each pass that changed a graph. `times_run` has those that ran a different
    number of times, with or without effect, which only our own recordings know. Nor do other dumps
    hold whole graphs: `whole_differs` names those of `input` and `output` that differ, or is None.
    """

    status: Status
    passes: dict[str, PassComparison]
    times_run: dict[str, _Pair]
    first_difference: Parting | None
    whole_differs: list[str] | None = None


class Comparison(msgspec.Struct, frozen=True):
    """`new` is what only the target has, and `missing` what only the reference has."""

    ref: str
    target: str
    differs: bool
    models: dict[str, ModelComparison]
    skipped: list[str]


def compare(dumps: Dumps, ref: str, target: str, *, attributes: bool = False) -> Comparison:
    """Two sub-graphs match when their changed nodes are isomorphic, in every graph type.

    Nodes must agree in type and role and, with `attributes`, in all else but the name.
    """
    ref_run, target_run = dumps.run(ref), dumps.run(target)
    models = {
        name: _compare_models(ref_run.get(name), target_run.get(name), attributes)
        for name in ref_run | target_run
    }
    differs = any(model.status != "same" for model in models.values())
    return Comparison(ref, target, differs, models, dumps.problems)


class _Pipeline:
    """A model's changes, with the isomorphism class of each. Both are found by position."""

    def __init__(self, model: Model | None, classifier: Classifier, attributes: bool) -> None:
        self.changes = model.changes if model else []
        self.times_run = Counter(model.about.pipeline) if model and model.about else None
        self.classes = [classifier.classify(*_labelled(c, attributes)) for c in self.changes]
        self.positions: dict[str, list[int]] = {}
        for position, change in enumerate(self.changes):
            self.positions.setdefault(change.pass_name, []).append(position)

    def step(self, position: int) -> Step | None:
        if position == len(self.changes):
            return None
        return Step(self.changes[position].pass_name, self.changes[position].index)

    def indexes(self, positions: Iterable[int]) -> list[str]:
        return [self.changes[position].index for position in positions]

    def by_name(self, positions: Iterable[int]) -> dict[tuple[str, bool], list[int]]:
        """Where each node name occurs, apart for changed nodes (True) and context."""
        found = defaultdict(list)
        for position in positions:
            graphs = self.changes[position].graphs.values()
            nodes = (node for graph in graphs for node in graph.nodes.values())
            for name in {(node.name, node.role != "context") for node in nodes if node.name}:
                found[name].append(position)
        return {name: places for name, places in found.items() if len(places) <= _COMMON_NAME}


def _labelled(change: Change, attributes: bool) -> tuple[list[Hashable], list[Edge]]:
    """All the graphs of a change as one."""
    by_type = change.compared_nodes().items()
    nodes = {(kind, key): node for kind, own in by_type for key, node in own.items()}
    numbers = {place: number for number, place in enumerate(nodes)}
    labels: list[Hashable] = [
        (kind, node.role, node.type, attributes and frozenset(node.details.items()))
        for (kind, _), node in nodes.items()
    ]
    edges = [
        (number, numbers[kind, user])
        for (kind, key), number in numbers.items()
        for user in change.graphs[kind].edges.get(key, ())
        if (kind, user) in numbers
    ]
    return labels, edges


def _compare_models(
    ref_model: Model | None, target_model: Model | None, attributes: bool
) -> ModelComparison:
    classifier = Classifier()
    ref, target = (_Pipeline(model, classifier, attributes) for model in (ref_model, target_model))
    reordered = _reordered(ref, target)
    passes = {
        name: _compare_passes(name, ref, target, name in reordered)
        for name in ref.positions | target.positions
    }
    if ref_model is None or target_model is None:
        return ModelComparison("new" if ref_model is None else "missing", passes, {}, None)
    times_run = {}
    if ref.times_run and target.times_run:
        for name in ref.times_run | target.times_run:
            if ref.times_run[name] != target.times_run[name]:
                times_run[name] = ref.times_run[name], target.times_run[name]
    whole = _differing_graphs(ref_model.whole, target_model.whole, attributes)
    if whole or times_run or reordered or any(result.differing for result in passes.values()):
        return ModelComparison("different", passes, times_run, _parting(ref, target), whole)
    return ModelComparison("same", passes, {}, None, whole)


def _differing_graphs(
    ref: Change | None, target: Change | None, attributes: bool
) -> list[str] | None:
    """A node that no pass changes is in no sub-graph, so only the whole graphs show it."""
    if ref is None or target is None or ref.graphs.keys() != target.graphs.keys():
        return None
    classifier = Classifier()

    def class_of(whole: Change, kind: str) -> int:
        alone = msgspec.structs.replace(whole, graphs={kind: whole.graphs[kind]})
        return classifier.classify(*_labelled(alone, attributes))

    return [kind for kind in sorted(ref.graphs) if class_of(ref, kind) != class_of(target, kind)]


def _compare_passes(
    name: str, ref: _Pipeline, target: _Pipeline, reordered: bool
) -> PassComparison:
    sides = ref.positions.get(name, []), target.positions.get(name, [])
    groups: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, pipeline in enumerate((ref, target)):
        for position in sides[side]:
            groups[pipeline.classes[position]][side].append(position)
    pairs: list[_Pair] = []
    for group in groups.values():
        pairs += zip(*_lined_up(ref, target, *group), strict=False)
    left, right = _lined_up(ref, target, *_unpaired(*sides, pairs))
    differing = len(left) + len(right)
    in_both: Status = "different" if differing else "same"
    return PassComparison(
        status=in_both if all(sides) else "missing" if sides[0] else "new",
        ref=len(sides[0]),
        target=len(sides[1]),
        differing=differing,
        reordered=reordered,
        matched=[(ref.changes[a].index, target.changes[b].index) for a, b in sorted(pairs)],
        unmatched_ref=ref.indexes(left),
        unmatched_target=target.indexes(right),
    )


def _lined_up(
    ref: _Pipeline, target: _Pipeline, left: list[int], right: list[int]
) -> tuple[list[int], list[int]]:
    """Both lists, with those that share most names at the same places, and then the rest."""
    if len(left) * len(right) <= 1:
        return left, right
    right_names = target.by_name(right)
    shared: dict[_Pair, list[int]] = defaultdict(lambda: [0, 0])
    for name, places in ref.by_name(left).items():
        _, changed = name
        for pair in itertools.product(places, right_names.get(name, ())):
            shared[pair][0 if changed else 1] += 1
    pairs: dict[int, int] = {}
    taken = set()
    for a, b in sorted(sorted(shared), key=shared.__getitem__, reverse=True):
        if a not in pairs and b not in taken:
            pairs[a] = b
            taken.add(b)
    named = sorted(pairs.items())
    left, right = _unpaired(left, right, named)
    return [a for a, _ in named] + left, [b for _, b in named] + right


def _unpaired(
    left: list[int], right: list[int], pairs: Sequence[_Pair]
) -> tuple[list[int], list[int]]:
    return sorted(set(left) - {a for a, _ in pairs}), sorted(set(right) - {b for _, b in pairs})


def _reordered(ref: _Pipeline, target: _Pipeline) -> set[str]:
    """The passes that would have to move for both pipelines to have one order.

    Where a pass's counts differ, its later sub-graphs have no sure counterpart, so its first stands
    for it.
    """
    pairs: list[_Pair] = []
    for name in ref.positions.keys() & target.positions.keys():
        left, right = ref.positions[name], target.positions[name]
        pairs += zip(left, right, strict=True) if len(left) == len(right) else [(left[0], right[0])]
    return {ref.changes[position].pass_name for position, _ in set(pairs) - set(in_step(pairs))}


def _parting(ref: _Pipeline, target: _Pipeline) -> Parting | None:
    """The first stretch of one pass that differs. Within a stretch, order does not count."""
    start = 0
    for left, right in zip([*_stretches(ref), []], [*_stretches(target), []], strict=False):
        common = Counter(left) & Counter(right)
        shared = start + common.total()
        if not common.total() == len(left) == len(right):
            return Parting(
                shared,
                ref.step(start + _first_outside(left, common)),
                target.step(start + _first_outside(right, common)),
            )
        start = shared
    return None


def _stretches(pipeline: _Pipeline) -> list[list[tuple[str, int]]]:
    steps = zip((change.pass_name for change in pipeline.changes), pipeline.classes, strict=True)
    return [list(stretch) for _, stretch in itertools.groupby(steps, key=lambda step: step[0])]


def _first_outside(stretch: list[tuple[str, int]], common: Counter[tuple[str, int]]) -> int:
    seen: Counter[tuple[str, int]] = Counter()
    for offset, step in enumerate(stretch):
        seen[step] += 1
        if seen[step] > common[step]:
            return offset
    return len(stretch)
