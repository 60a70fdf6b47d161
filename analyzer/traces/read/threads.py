"""Turns a file's events into a tree for each thread, with kernels under their launches."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import cast

import msgspec

from everycall.analyzer.traces.read.chrome import Event, EventArgs
from everycall.analyzer.traces.read.operators import ON_DEVICE, Op, OpKind, by_start, kind_of
from everycall.analyzer.traces.read.sizes import message_bytes

MAX_DEPTH = 100
_MAX_TIME = 1e18
_NO_ARGUMENTS = EventArgs()


@dataclass(eq=False)
class Thread:
    """Each list is in order of start."""

    name: str
    roots: list[Op] = field(default_factory=list)
    steps: list[Op] = field(default_factory=list)
    """Step markers, named by their number. They are not in the tree."""
    launches: list[Op] = field(default_factory=list)
    communication: list[Op] = field(default_factory=list)
    """Collectives and their dispatches."""


@dataclass
class Trace:
    threads: list[Thread]
    kernels: list[Op]
    """All of the devices' work, whether or not its launch is in the trace."""
    groups: dict[Op, str]
    """The process group of each operator or kernel that names one."""


def build(batches: Iterable[list[Event]]) -> Trace:
    collector = _Collector()
    for batch in batches:
        collector.add(batch)
    return collector.finish()


class _Collector:
    def __init__(self) -> None:
        self._kinds: dict[tuple[str | None, str], tuple[str, OpKind | None]] = {}
        self._threads: dict[tuple[str, str], Thread] = {}
        self._by_raw_id: dict[tuple[object, object], Thread] = {}
        self._begun: dict[Thread, list[Event]] = defaultdict(list)
        self._kernels: list[Op] = []
        self._groups: dict[Op, str] = {}
        self._launched: dict[object, list[Op]] = defaultdict(list)

    def add(self, events: list[Event]) -> None:
        # This loop sees every event of the file, so it looks up nothing twice.
        kinds, threads, launched = self._kinds, self._by_raw_id, self._launched
        operator, launch, kernel = OpKind.OPERATOR, OpKind.LAUNCH, OpKind.KERNEL
        for event in events:
            if event.ph != "X" and not (event.ph in "BEM" and self._completes(event)):
                continue
            known = kinds.get((event.cat, event.name))
            if known is None:
                known = event.name, kind_of(event.cat or "", event.name)
                kinds[event.cat, event.name] = known
            name, kind = known
            start, duration = event.ts, event.dur
            if kind is None or start is None or duration is None:
                continue
            if not (0 <= duration < _MAX_TIME and -_MAX_TIME < start < _MAX_TIME):
                continue
            args = event.args or _NO_ARGUMENTS
            op = Op(name, kind, start, duration, args.sequence)
            if kind is operator:
                (threads.get((event.pid, event.tid)) or self._thread(event)).roots.append(op)
            elif kind is launch:
                if args.correlation is not None:
                    op.children = launched[args.correlation]
                (threads.get((event.pid, event.tid)) or self._thread(event)).launches.append(op)
            elif kind is kernel or kind in ON_DEVICE:
                if kind is not kernel and args.elements:
                    self._note_message(op, args)
                launched[args.correlation].append(op)
                self._kernels.append(op)
            else:
                self._add_rare(op, args, self._thread(event))

    def _add_rare(self, op: Op, args: EventArgs, thread: Thread) -> None:
        if op.kind is OpKind.STEP or (op.kind is OpKind.FOREIGN and args.step_num is not None):
            op.name = op.name.partition("#")[2] if op.kind is OpKind.STEP else str(args.step_num)
            thread.steps.append(op)
            return
        thread.roots.append(op)
        if op.kind is OpKind.COLLECTIVE or op.kind is OpKind.DISPATCH:
            thread.communication.append(op)
            if args.elements or (args.shapes and op.kind is OpKind.COLLECTIVE):
                self._note_message(op, args)

    def _note_message(self, op: Op, args: EventArgs) -> None:
        op.bytes = message_bytes(args)
        if group := bytes(args.group_name) + bytes(args.group_ranks):
            self._groups[op] = sys.intern(group.decode(errors="replace"))

    def _completes(self, event: Event) -> bool:
        """Take note of a name or a beginning, and turn an end into the whole event."""
        thread = self._thread(event)
        if event.ph == "M" and event.name == "thread_name" and event.args and event.args.name:
            text = bytes(event.args.name).decode(errors="replace")
            with suppress(msgspec.DecodeError):
                thread.name = msgspec.json.decode(text, type=str).strip() or thread.name
        elif event.ph == "B":
            self._begun[thread].append(event)
        elif event.ph == "E" and self._begun[thread]:
            begin = self._begun[thread].pop()
            if begin.ts is not None and event.ts is not None:
                event.ts, event.dur = begin.ts, event.ts - begin.ts
                event.cat, event.name, event.args = begin.cat, begin.name, begin.args
                return True
        return False

    def _thread(self, event: Event) -> Thread:
        thread = self._by_raw_id.get((event.pid, event.tid))
        if thread is None:
            # One thread can be 7 in one event and "7" in the next.
            key = str(event.pid), str(event.tid)
            thread = self._threads.setdefault(key, Thread(f"thread {event.tid}"))
            self._by_raw_id[event.pid, event.tid] = thread
        return thread

    def finish(self) -> Trace:
        self._launched.clear()
        for thread in self._threads.values():
            # Most calls of the runtime only ask it something. Its waits are worth seeing.
            thread.launches = [op for op in thread.launches if op.children or "Sync" in op.name]
            thread.roots = _nest(thread.roots + thread.launches)
            for ops in (thread.steps, thread.launches, thread.communication):
                ops.sort(key=by_start)
        threads = [thread for thread in self._threads.values() if thread.roots or thread.steps]
        return Trace(threads, self._kernels, self._groups)


def _nest(ops: list[Op]) -> list[Op]:
    """Put each operator under the innermost one that holds its midpoint, and return the roots.

    Going by the midpoint gives a tree even where clocks are coarse and ranges overlap.
    """
    ops.sort(key=attrgetter("duration"), reverse=True)
    ops.sort(key=by_start)
    top = Op("", OpKind.SCOPE, 0, 0, children=[])
    parent, end = top, float("inf")
    stack: list[tuple[Op, float]] = []
    launch = OpKind.LAUNCH
    for op in ops:
        middle = op.start + op.duration / 2
        while middle >= end:
            parent, end = stack.pop()
        if parent.children:
            cast("list[Op]", parent.children).append(op)
        else:
            parent.children = [op]
        if op.kind is not launch and len(stack) < MAX_DEPTH:
            stack.append((parent, end))
            parent, end = op, op.start + op.duration
    return list(top.children)
