"""Which functions differ between two states of a package. Comments and docstrings do not count."""

import ast
import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest

_PROSE = (".md", ".rst", ".pyi", ".typed")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Definition:
    """A function as one state has it. Its `file` starts at the package's own folder."""

    file: str
    lines: range
    header: str
    statements: Mapping[int, str]
    """What begins on each line of its body, nested ones too."""
    code: str

    def ran_in(self, lines: Mapping[str, Sequence[int]]) -> bool:
        return any(line in self.lines for line in lines.get(self.file, ()))


@dataclass(frozen=True)
class Edit:
    name: str
    old: Definition | None
    new: Definition | None

    @property
    def digest(self) -> str:
        return digest([side and side.code for side in (self.old, self.new)])[:6]

    @property
    def new_lines(self) -> list[int]:
        """Where the statements begin that the old function did not have."""
        before, after = ((side.statements if side else {}) for side in (self.old, self.new))
        matcher = difflib.SequenceMatcher(None, [*before.values()], [*after.values()], False)
        changed = (range(a, b) for tag, _, _, a, b in matcher.get_opcodes() if tag != "equal")
        return [[*after][at] for part in changed for at in part]


@dataclass
class Edits:
    functions: list[Edit] = field(default_factory=list)
    other: list[str] = field(default_factory=list)
    """The changes whose reach no line of a function tells, each in a few words."""
    has_new_names: bool = False

    @property
    def may_change_surface(self) -> bool:
        headers = ([side and side.header for side in (e.old, e.new)] for e in self.functions)
        return bool(self.other) or self.has_new_names or any(old != new for old, new in headers)


def compare(old: Mapping[str, Path], new: Mapping[str, Path]) -> Edits:
    """Each maps the package's files, such as `kornia/io/io.py`, to where they are."""
    edits = Edits()
    for file in sorted(old.keys() | new.keys()):
        was, now = (side[file].read_bytes() if file in side else b"" for side in (old, new))
        if was == now or file.endswith(_PROSE):
            continue
        if not file.endswith(".py"):
            edits.other.append(f"{file} has changed")
            continue
        (before, old_rest), (after, new_rest) = _read(file, was), _read(file, now)
        changed = [
            Edit(name, before.get(name), after.get(name))
            for name in sorted(before.keys() | after.keys())
            if name not in before or name not in after or before[name].code != after[name].code
        ]
        edits.functions += changed
        edits.has_new_names |= old_rest != new_rest
        # A new import or constant acts only through the functions that use it.
        if was and (old_rest - new_rest or _rebinds(new_rest - old_rest, was)):
            edits.other.append(f"{file} has changed outside its functions")
        edits.other += [
            f"{e.name} may override a method" for e in changed if _is_new_method(e, was)
        ]
    edits.other += _run_on_import([edit for edit in edits.functions if edit.old], new.values())
    return edits


def _read(file: str, source: bytes) -> tuple[dict[str, Definition], set[str]]:
    """A module's functions and methods by their full names, and its other statements."""
    try:
        tree = ast.parse(source, file)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {file}: {error}.") from None
    _strip(tree)
    functions, rest = dict[str, Definition](), set[str]()
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for scope, node in _members(module, tree.body):
        if isinstance(node, _Function):
            name = f"{scope}.{node.name}"
            # A property's setter, or an overload, shares its name with what came before.
            while name in functions:
                name += "'"
            functions[name] = _definition(file, node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            origin = getattr(node, "level", 0), getattr(node, "module", None)
            rest.update(
                f"{alias.asname or alias.name} = {origin} {alias.name}" for alias in node.names
            )
        elif isinstance(node, ast.ClassDef):
            parents = [*node.bases, *node.keywords, *node.decorator_list]
            rest.add(f"{node.name} = {[*map(ast.dump, parents)]}")
        else:
            rest.add(f"{ast.unparse(node)}  # in {scope}")
    return functions, rest


def _members(scope: str, body: Iterable[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        yield scope, node
        if isinstance(node, ast.ClassDef):
            yield from _members(f"{scope}.{node.name}", node.body)


def _strip(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | _Function):
            node.body = [each for each in node.body if not _is_text(each)]
        if isinstance(node, _Function):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _definition(file: str, node: _Function) -> Definition:
    inside = [each for each in ast.walk(node) if isinstance(each, ast.stmt) and each is not node]
    inside = [each for each in inside if not isinstance(each, ast.Global | ast.Nonlocal)]
    inside.sort(key=lambda each: each.lineno)
    statements = {each.lineno: ast.unparse(each).partition("\n")[0] for each in inside}
    header = str([*map(ast.dump, [node.args, *node.decorator_list])])
    lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return Definition(file, lines, header, statements, ast.dump(node))


def _rebinds(added: Iterable[str], source: bytes) -> bool:
    """Whether a new statement does more than bind a name that the module has not known."""
    names = (re.match(r"(\w+)(: .*?)? = ", statement) for statement in added)
    return any(not name or re.search(rf"\b{name[1]}\b".encode(), source) for name in names)


def _is_new_method(edit: Edit, source: bytes) -> bool:
    owner, name = last_part(edit.name.rpartition(".")[0]), last_part(edit.name)
    is_helper = name.startswith("_") and not name.endswith("__")
    return not edit.old and not is_helper and bool(re.search(rf"class {owner}\b".encode(), source))


def _run_on_import(edits: Sequence[Edit], files: Iterable[Path]) -> list[str]:
    """Decorators, and functions that a module calls as it is imported."""
    if not edits:
        return []
    names = "|".join(re.escape(last_part(edit.name)) for edit in edits)
    use = re.compile(rf"^(?: *@[\w.]*?|(?:\w\S* = )?[\w.]*?(?=\w+\())\b({names})\b".encode(), re.M)
    sources = (file.read_bytes() for file in files if file.suffix == ".py")
    used = {name.decode() for source in sources for name in use.findall(source)}
    return [f"{name} runs on import" for name in sorted(used)]
