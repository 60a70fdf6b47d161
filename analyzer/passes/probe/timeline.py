"""The probe's entry point, and the log of snapshots that it sends back."""

import importlib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import subjects


class Node(NamedTuple):
    name: str
    type: str
    inputs: tuple[str, ...] = ()
    attrs: tuple[tuple[str, str], ...] = ()
    shape: str | None = None


class Pipeline(NamedTuple):
    start: list[int]
    steps: list[tuple[str, list[int] | None, bool]]


class Snapshots(NamedTuple):
    note: str
    nodes: list[Node]
    graphs: list[Pipeline]
    disabled: list[str]


class Timeline:
    """Snapshots as lists of numbers in one table of nodes, since a pass leaves most nodes alone."""

    def __init__(self, disable: Sequence[str]) -> None:
        self.disable = disable
        self.note = ""
        self.graphs: list[Pipeline] = []
        self._nodes: dict[Node, int] = {}
        self._last: list[int] = []
        self._disabled: set[str] = set()

    def start(self, nodes: Sequence[Node]) -> None:
        """Begin the pipeline of another graph."""
        self._last = self._numbered(nodes)
        self.graphs.append(Pipeline(self._last, []))

    def discard(self) -> None:
        """Forget the graph that was started last."""
        self.graphs.pop()

    def add(self, pass_name: str, nodes: Sequence[Node], *, ran: bool = True) -> None:
        """The graph after a pass. If no pass is known to have `ran`, only a change is logged."""
        mark(pass_name)
        numbers = self._numbered(nodes)
        changed = numbers != self._last
        if ran or changed:
            self.graphs[-1].steps.append((pass_name, numbers if changed else None, ran))
        self._last = numbers

    def is_disabled(self, pass_name: str) -> bool:
        hits = {pattern for pattern in self.disable if fnmatchcase(pass_name, pattern)}
        self._disabled |= hits
        return bool(hits)

    def snapshots(self) -> Snapshots:
        return Snapshots(self.note, list(self._nodes), self.graphs, sorted(self._disabled))

    def _numbered(self, nodes: Sequence[Node]) -> list[int]:
        return [self._nodes.setdefault(node, len(self._nodes)) for node in nodes]


def record_passes(
    module: str,
    source: subjects.EntryCall | subjects.ModelFile,
    disable: Sequence[str],
    options: Mapping[str, bool],
) -> Snapshots:
    subject = subjects.load(source)
    timeline = Timeline(disable)
    mark("compiling")
    importlib.import_module(module).compile_subject(subject, timeline, **options)
    return timeline.snapshots()
