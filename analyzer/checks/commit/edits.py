"""What differs between two states of a library's files. Comments and layout do not count."""

import ast
import difflib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from everycall.analyzer.checks.commit.modules import Definition, Module, module_of, words_in
from everycall.lib_scraping.calls.names import last_part, root_of
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest

_UNREADABLE = (SyntaxError, ValueError, RecursionError)


@dataclass(frozen=True)
class Edit:
    name: str
    old: Definition | None
    new: Definition | None
    reads: frozenset[str] = frozenset()
    """The constants that it names, and that have changed."""

    @property
    def sides(self) -> tuple[Definition | None, Definition | None]:
        return self.old, self.new

    @property
    def is_method(self) -> bool:
        return any(side and side.is_method for side in self.sides)

    @property
    def is_direct(self) -> bool:
        """Whether the function itself has changed, and not only a constant that it reads."""
        return not self.old or not self.new or self.old.behaviour != self.new.behaviour

    @property
    def digest(self) -> str:
        sides = [side for side in self.sides if side]
        constants = [
            ast.unparse(s.constants[name])
            for s in sides
            for name in sorted(self.reads)
            if name in s.constants
        ]
        return digest([side and side.code for side in self.sides], constants)

    @cached_property
    def changed(self) -> tuple[list[range], list[range]]:
        """On each side, the statements that the other lacks, or that read a changed constant."""
        before, after = (side.statements if side else [] for side in self.sides)
        was, now = ([each.text for each in side] for side in (before, after))
        found: tuple[list[range], list[range]] = [], []
        for tag, a, b, c, d in difflib.SequenceMatcher(None, was, now, False).get_opcodes():
            for own, part in zip(found, (before[a:b], after[c:d]), strict=True):
                own += [s.lines for s in part if tag != "equal" or self.reads & words_in(s.text)]
        return found

    def ran_in(self, lines: Iterable[Mapping[str, Sequence[int]]]) -> bool:
        """`lines` are those that a call ran on each side."""
        return any(side and side.ran_in(ran) for side, ran in zip(self.sides, lines, strict=True))

    def lines_run(self, lines: Iterable[Mapping[str, Sequence[int]]]) -> set[tuple[int, int]]:
        """The changed statements among them, each by its side and its first line."""
        return {
            (number, statement.start)
            for number, (side, ran) in enumerate(zip(self.sides, lines, strict=True))
            for statement in self.changed[number]
            if side and any(line in statement for line in ran.get(side.file, ()))
        }

    def is_tried_by(self, lines: Sequence[Mapping[str, Sequence[int]]]) -> bool:
        """A call that runs none of the changed statements says nothing about them."""
        return bool(self.lines_run(lines)) if any(self.changed) else self.ran_in(lines)


@dataclass
class Edits:
    functions: list[Edit] = field(default_factory=list)
    other: dict[str, str] = field(default_factory=dict)
    """The changes whose reach nothing tells, each in a few words and with a digest."""
    imports: dict[str, str] = field(default_factory=dict)
    """By file, a digest of the changes to its imports, which matter if other modules get loaded."""

    def __bool__(self) -> bool:
        return bool(self.functions or self.other or self.imports)


def compare(old: Mapping[str, Path], new: Mapping[str, Path]) -> Edits:
    """Each maps a side's files, such as `kornia/io/io.py`, to where they are."""
    edits, documented, modules = Edits(), {}, {}
    for file in sorted(old.keys() | new.keys()):
        was, now = (side[file].read_bytes() if file in side else None for side in (old, new))
        if was == now:
            continue
        if not (pair := _parsed(file, was, now)):
            edits.other[f"{file} has changed"] = digest(was, now)
            continue
        before, after = modules[file] = pair
        difference = _difference(*_outlines(file, before, after, new))
        if imports := _difference(before.imports, after.imports):
            edits.imports[file] = digest(imports)
        if difference or was is None or now is None:
            edits.other[f"{file} has changed outside its functions' bodies"] = digest(difference)
        if difference := _difference(before.docstrings, after.docstrings):
            documented[f"a docstring of {file} has changed, and code reads those"] = digest(
                difference
            )
    _share_constants(modules, new)
    edits.functions = [edit for file in sorted(modules) for edit in _edited(*modules[file])]
    if documented and any(map(_reads_docstrings, new.values())):
        edits.other |= documented
    return edits


def _parsed(file: str, was: bytes | None, now: bytes | None) -> tuple[Module, Module] | None:
    """None for data, and for a file such as a template that has never been Python."""
    try:
        before = Module(file, was or b"") if file.endswith(".py") else None
    except _UNREADABLE:
        return None
    try:
        return (before, Module(file, now or b"")) if before else None
    except _UNREADABLE as error:
        if was is None:
            return None
        raise InputError(f"Cannot read {file}: {error}.") from None


def _share_constants(modules: dict[str, tuple[Module, Module]], new: Mapping[str, Path]) -> None:
    """Adds the modules that name another's changed constant, and tells them both of its values.

    Only a name in capitals is likely to mean the same there.
    """
    shared = {
        n: pair for pair in modules.values() for n in _changed_constants(*pair) if n.isupper()
    }
    for file, path in new.items() if shared else ():
        source = path.read_bytes() if file.endswith(".py") else b""
        named = [name for name in shared if name.encode() in source]
        if named and (pair := modules.get(file) or _parsed(file, source, source)):
            modules[file] = pair
            for name, side in itertools.product(named, (0, 1)):
                pair[side].constants.setdefault(name, shared[name][side].constants[name])


def _changed_constants(before: Module, after: Module) -> set[str]:
    return {
        name
        for name in before.constants.keys() & after.constants.keys()
        if ast.dump(before.constants[name]) != ast.dump(after.constants[name])
    }


def _edited(before: Module, after: Module) -> Iterator[Edit]:
    constants = _changed_constants(before, after)
    for name in sorted(before.functions.keys() | after.functions.keys()):
        old, new = before.functions.get(name), after.functions.get(name)
        reads = frozenset(constants & new.outer_names if new and constants else ())
        if (edit := Edit(name.rstrip("'"), old, new, reads)).is_direct or reads:
            yield edit


def _difference(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """The lines that come and go, without their places, which a rebase would move."""
    return [line for line in difflib.unified_diff(before, after, n=0) if line[0] != "@"]


def _reads_docstrings(file: Path) -> bool:
    """A line that reads one docstring to write another changes no behaviour."""
    lines = file.read_bytes().splitlines() if file.suffix == ".py" else ()
    reading = (line for line in lines if b"__doc__" in line or b"getdoc" in line)
    return any(not re.search(rb"__doc__ *\+?= ", line) for line in reading)


def _outlines(
    file: str, before: Module, after: Module, new: Mapping[str, Path]
) -> tuple[list[str], list[str]]:
    """An import is loose if no other module can depend on the name that it binds.

    Whether it changes what is loaded, only importing both sides can tell.
    """
    star = re.compile(rf"\b{last_part(module_of(file))} +import +\*|from +\.+ +import +\*".encode())
    is_passed_on = any(
        star.search(each.read_bytes()) for each in new.values() if each.suffix == ".py"
    )

    def may_come(node: ast.stmt) -> bool:
        return not is_passed_on and getattr(node, "module", None) != "__future__"

    def may_go(node: ast.stmt) -> bool:
        origin = ast.unparse(node).split()[1]
        return may_come(node) and root_of(origin) not in ("", root_of(module_of(file)))

    return before.outline(after, may_go), after.outline(before, may_come)
