"""Reads XLA's HLO text into a snapshot."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from everycall.analyzer.passes.probe.timeline import Node

_COMPUTATION = re.compile(r"(ENTRY )?%(\S+) .*\{$")
_INSTRUCTION = re.compile(r"\s+(ROOT )?%(\S+) = (\(.*?\)|\S+) ([a-z][\w-]*)(\(.*)")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[(){}\[\],]')
_REFERENCE = re.compile(r"%([\w.-]+)")
# What these call is a part of the program. What the others call (a fusion's body, a reducer)
# is a property of one node.
_CONTROL_FLOW = ("while", "call", "conditional")
_LITERAL_OPERANDS = {"constant": "value", "parameter": "number"}
_LONGEST_LITERAL = 200


class _Computation(NamedTuple):
    nodes: list[Node]
    root: list[str]


def parse(text: str) -> list[Node]:
    """The entry computation and all that it runs, with a last node for its result."""
    computations: dict[str, _Computation] = {}
    entry = ""
    for line in text.splitlines():
        if header := _COMPUTATION.match(line):
            current = computations[header[2]] = _Computation([], [])
            entry = header[2] if header[1] else entry
        elif instruction := _INSTRUCTION.match(line):
            is_root, name, shape, opcode, rest = instruction.groups()
            current.nodes.append(_node(name, re.sub(r"/\*.*?\*/", "", shape), opcode, rest))
            current.root.extend([name] if is_root else [])
    nodes: dict[str, Node] = {}
    pending = [entry]
    for name in pending:
        for node in computations[name].nodes:
            called = _called(node, computations)
            if node.type in _CONTROL_FLOW:
                pending += [callee for callee in called if callee not in pending]
                roots = tuple(computations[callee].root[0] for callee in called)
                node = node._replace(inputs=node.inputs + roots)
            nodes[node.name] = node._replace(attrs=_attributes(node, computations))
    return [*nodes.values(), Node("(result)", "result", tuple(computations[entry].root))]


def _node(name: str, shape: str, opcode: str, rest: str) -> Node:
    operands, *fields = _fields(rest)
    attrs = dict(field.partition("=")[::2] for field in fields)
    attrs.pop("metadata", None)
    attrs.pop("control-predecessors", None)
    inputs = tuple(_REFERENCE.findall(operands))
    if opcode in _LITERAL_OPERANDS:
        attrs[_LITERAL_OPERANDS[opcode]], inputs = operands[1:-1][:_LONGEST_LITERAL], ()
    # Here a shape is declared and not inferred, so a new shape or layout is a pass's doing.
    return Node(name, opcode, inputs, (("shape", shape), *attrs.items()))


def _fields(text: str) -> Iterator[str]:
    """The parts between those commas that no bracket or quote encloses."""
    depth = start = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "," and not depth:
            yield text[start : token.start()].strip()
            start = token.end()
    yield text[start:].strip()


def _called(node: Node, computations: dict[str, _Computation]) -> list[str]:
    names = (name for _, value in node.attrs for name in _REFERENCE.findall(value))
    return [name for name in names if name in computations]


def _from_root(computation: _Computation) -> list[Node]:
    """Operands first, in an order that does not depend on how XLA has scheduled them."""
    nodes = {node.name: node for node in computation.nodes}
    ordered: dict[str, Node] = {}
    pending = list(computation.root)
    while pending:
        node = nodes[pending[-1]]
        if waiting := [name for name in reversed(node.inputs) if name not in ordered]:
            pending += waiting
        else:
            ordered.setdefault(pending.pop(), node)
    return list(ordered.values())


def _attributes(node: Node, computations: dict[str, _Computation]) -> tuple[tuple[str, str], ...]:
    """With the text of each called computation in place of its name, which XLA renumbers."""

    def spelled(reference: re.Match[str]) -> str:
        if reference[1] not in computations or node.type in _CONTROL_FLOW:
            return "_"
        body = _from_root(computations[reference[1]])
        numbers = {inner.name: f"v{number}" for number, inner in enumerate(body)}
        lines = []
        for inner in body:
            (_, shape), *attrs = _attributes(inner, computations)
            operands = [*(numbers[name] for name in inner.inputs), *map("=".join, attrs)]
            lines.append(f"{numbers[inner.name]} = {shape} {inner.type}({', '.join(operands)})")
        return "\n".join(lines)

    return tuple((key, _REFERENCE.sub(spelled, value)) for key, value in node.attrs)


def dumps(folder: str) -> list[tuple[str, Path]]:
    """Each pass, with the file that XLA has written after it."""
    pattern = re.compile(r"\.(\d+)\.[^.]*\.after_(.+)\.before_.*\.txt$")
    names = ((pattern.search(path.name), path) for path in Path(folder).iterdir())
    return [
        own[1:] for own in sorted((int(name[1]), name[2], path) for name, path in names if name)
    ]


def changing_passes(folder: str) -> list[str]:
    """Of a dump that was made with the pattern `.*`, which leaves the others out."""
    return [name for name in dict(dumps(folder)) if name != "pipeline-start"]


def as_option(passes: Iterable[str]) -> str:
    """For `xla_disable_hlo_passes`. File names have "_" where a pass's name has a space."""
    return ",".join(sorted({each for name in passes for each in (name, name.replace("_", " "))}))
