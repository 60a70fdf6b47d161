"""Small named changes to a program.

Repair, improvement, `vary` and shrinking all draw on these, and differ in which result they keep.
`size(-1, 6)(program)` edits every tensor, and `size(-1, 6)(program, slots)` those of some
arguments. An edit that does not apply gives the program back unchanged.
"""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.program import Program, Slot, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import (
    Code,
    Fill,
    Layout,
    Numbers,
    Shape,
    Tensor,
    Value,
    Written,
    map_leaves,
)


@dataclass(frozen=True)
class Edit:
    name: str
    change: Callable[[Value], Value]
    """What it makes of each tensor, number or piece of code in an argument."""

    def __call__(self, program: Program, slots: Iterable[Slot] | None = None) -> Program:
        chosen = program.slots() if slots is None else slots
        return program.set_all({slot: map_leaves(program[slot], self.change) for slot in chosen})

    def where(self, test: Callable[[Tensor], object]) -> Edit:
        """The same edit, for the tensors that pass a test."""
        return of_tensors(self.name, lambda t: self.change(t) if test(t) else t)

    def like(self, **traits: Any) -> Edit:
        """The same edit, for the tensors with this `dtype`, `shape` or `fill`."""
        return self.where(lambda t: all(getattr(t, key) == traits[key] for key in traits))


def of_tensors(name: str, change: Callable[[Tensor], Value]) -> Edit:
    return Edit(name, lambda leaf: change(leaf) if isinstance(leaf, Tensor) else leaf)


def dtype(name: str) -> Edit:
    return of_tensors(name, lambda t: t.but(dtype=name))


def fill(new: Fill) -> Edit:
    return of_tensors(new if isinstance(new, str) else "elements", lambda t: t.but(fill=new))


def layout(new: Layout) -> Edit:
    return of_tensors(new, lambda t: t.but(layout=new))


def wrap(code: str) -> Edit:
    return of_tensors(code, lambda t: t.but(wrap=code))


def shape(new: Shape) -> Edit:
    return of_tensors(f"shape {new}", lambda t: t.but(shape=new))


def size(axis: int, new: int, old: int | None = None) -> Edit:
    """For the tensors that have this axis, and if `old` is given, that size along it."""

    def resized(tensor: Tensor) -> Tensor:
        sizes = list(tensor.shape)
        if -len(sizes) <= axis < len(sizes) and old in (None, sizes[axis]):
            sizes[axis] = new
        return tensor.but(shape=tuple(sizes))

    return of_tensors(f"axis {axis}: {new}", resized)


def is_drawn(tensor: Tensor) -> bool:
    """Someone's code for a tensor would be lost with another shape."""
    return not isinstance(tensor.fill, Written)


def batch(new: int = 2) -> Edit:
    """For a batch of one."""
    return size(0, new, old=1).where(is_drawn)


def rank(more: int, at_end: bool = False) -> Edit:
    """More axes, or fewer if negative. At the end, the new ones are as long as the last."""

    def grown(tensor: Tensor) -> Tensor:
        old = tensor.shape
        if more < 0:
            return tensor.but(shape=old[:more] if at_end else old[-more:])
        last = old[-1:] or (2,)
        return tensor.but(shape=(*old, *last * more) if at_end else (*(2, 3, 2, 1, 2)[:more], *old))

    return of_tensors(f"rank {more:+}", grown)


def cut(axis: int, old: int, kept: range) -> Edit:
    """A slice of the tensors that have `old` items along an axis. Listed elements are kept."""

    def sliced(tensor: Tensor) -> Tensor:
        smaller: Tensor = size(axis, len(kept), old).change(tensor)
        if smaller == tensor or not isinstance(tensor.fill, Numbers) or not tensor.size:
            return smaller
        stride = math.prod(tensor.shape[axis:][1:])
        elements = zip(range(tensor.size), itertools.cycle(tensor.fill.items), strict=False)
        items = tuple(item for at, item in elements if at // stride % old in kept)
        return smaller.but(fill=Numbers(items))

    return of_tensors(f"axis {axis}: {len(kept)} from {kept.start}", sliced)


def number(old: int, new: int) -> Edit:
    """One number for another: in shapes, in integers, and in the arguments of objects."""

    def swapped(leaf: Value) -> Value:
        if isinstance(leaf, Tensor):
            return leaf.but(shape=tuple(new if each == old else each for each in leaf.shape))
        if isinstance(leaf, Code) and old > 2:  # a smaller one is seldom a size
            return in_code(leaf, repr(old), repr(new))
        return new if type(leaf) is int and leaf == old else leaf

    return Edit(f"{new} for {old}", swapped)


def in_code(code: Code, old: str, new: str) -> Code:
    """With one expression for another, wherever it stands outside a subscript."""
    if code.text.startswith("*"):
        return code

    class Swap(ast.NodeTransformer):
        found = False

        def visit(self, node: ast.AST) -> Any:
            if ast.dump(node) == unwanted:
                self.found = True
                return syntax.parse(new)
            return node if isinstance(node, ast.Subscript) else self.generic_visit(node)

    unwanted, swap = ast.dump(syntax.parse(old)), Swap()
    tree = swap.visit(syntax.module(code.text))
    return Code(ast.unparse(tree)) if swap.found else code


def with_text(program: Program, old: str, new: str) -> Program:
    """One string for another, in every argument and statement."""

    def swapped(leaf: Value) -> Value:
        if isinstance(leaf, Code):
            return in_code(leaf, repr(old), repr(new))
        return new if type(leaf) is str and leaf == old else leaf

    steps = Edit(new, swapped)(program).steps
    befores = (tuple(swapped(Code(line)).text for line in step.before) for step in steps)
    return Program(tuple(replace(s, before=b) for s, b in zip(steps, befores, strict=True)))


def plain_step(callee: str, *values: Value) -> Step:
    """One that passes its values by position."""
    arguments = {f"#{at}": value for at, value in enumerate(values)}
    signature = Signature(tuple(Parameter(name, "positional") for name in arguments))
    return Step(callee, signature, arguments)


def with_step(program: Program, position: int, callee: str, *values: Value) -> Program:
    """One step more, such as `.eval()`, before the one that is now at `position`."""
    steps = program.steps
    return Program((*steps[:position], plain_step(callee, *values), *steps[position:]))
