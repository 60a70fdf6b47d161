"""Orders of nodes and of pipeline steps."""

import bisect
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def topological(successors: Mapping[T, Sequence[T]]) -> tuple[list[T], list[T]]:
    """The nodes with each before its successors; and apart, those in or after a cycle."""
    waiting = Counter(target for targets in successors.values() for target in targets)
    ordered = [node for node in successors if node not in waiting]
    for node in ordered:
        for target in successors[node]:
            waiting[target] -= 1
            if not waiting[target]:
                ordered.append(target)
    return ordered, [node for node in successors if waiting[node]]


def components(nodes: Iterable[T], edges: Iterable[tuple[T, T]]) -> list[list[T]]:
    """The connected parts of a graph, each from its first node outwards."""
    neighbours: dict[T, list[T]] = {node: [] for node in nodes}
    for source, target in edges:
        neighbours[source].append(target)
        neighbours[target].append(source)
    parts, seen = [], set()
    for start in neighbours:
        if start not in seen:
            seen.add(start)
            part = [start]
            for node in part:
                for other in neighbours[node]:
                    if other not in seen:
                        seen.add(other)
                        part.append(other)
            parts.append(part)
    return parts


def in_step(pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that ascend on both sides. No position may occur twice on a side."""
    ordered = sorted(pairs)
    ends: list[int] = []
    lengths = []
    for _, right in ordered:
        length = bisect.bisect_left(ends, right)
        ends[length : length + 1] = [right]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(ordered), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]
