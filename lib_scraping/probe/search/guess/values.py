"""Values for a parameter, the likeliest first, from its type, its docs and its name."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.program import RECEIVER, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type, union
from everycall.lib_scraping.calls.values import Code, Shape, Tensor, Value
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.guess import conventions, shapes
from everycall.lib_scraping.probe.search.guess.conventions import IDENTITY, OWN_NAME
from everycall.lib_scraping.probe.search.guess.objects import ObjectMaker
from everycall.lib_scraping.probe.search.guess.tensors import plain_instead, tensors_for
from everycall.lib_scraping.probe.search.rules import Rules, named_after
from everycall.lib_scraping.probe.signatures.annotations import from_annotation, from_prose

_ANYTHING = union(
    [
        *(Type(kind) for kind in ("tensor", "int")),
        Type("tuple", (Type("int"), Type(name="..."))),
        Type("list", (Type("tensor"),)),
        *(Type(kind) for kind in ("float", "str", "callable", "dtype", "dict", "bool", "none")),
    ]
)
_SCALARS = {"int": int, "float": float, "bool": bool, "str": str}
_PLAIN: dict[str, list[Value]] = {
    "int": [2, 1, shapes.WIDTH, 0],
    "float": [0.5, 1.0, 2.0],
    "complex": [1j],
    "bool": [False, True],
    "str": ["example"],
    "bytes": [b"12345678"],
    "none": [None],
}
_QUOTED = re.compile(r"""(?<!\w)(["'])([\w.+-]{1,24})\1""")
_BACKTICKED = re.compile(r"(?<![\w:`])`{1,2}([A-Za-z][\w-]{1,23}|[a-z])`")
_TYPE_WORDS = re.compile(r"None|True|False|str(ing)?|u?int\w*|float\w*|bool|Tensor")


def quoted_words(text: str) -> list[str]:
    words = [match[2] for match in _QUOTED.finditer(text)] + _BACKTICKED.findall(text)
    return [word for word in dict.fromkeys(words) if not _TYPE_WORDS.fullmatch(word)]


def unique(values: Iterable[Value]) -> Iterator[Value]:
    seen = set()
    for value in values:
        if (key := repr(value)) not in seen:
            seen.add(key)
            yield value


@dataclass
class Guesser:
    framework: Framework
    objects: ObjectMaker
    subject: str
    """The callable's own name, which may tell the rank of its inputs."""
    builds_layer: bool = False
    input_shape: Shape | None = None
    """What the weights of a module say that it takes."""
    borrowed: Mapping[str, Value] = field(default_factory=dict)
    """What worked for a sibling, by parameter name and by `#position`."""
    rules: Rules = field(default_factory=Rules)

    def first_steps(self, callee: str, signatures: Iterable[Signature]) -> Iterator[Step]:
        """The best guess for each overload, and for each likely length of `*args`."""
        for signature in itertools.chain.from_iterable(map(_without_variadic, signatures)):
            arguments, is_construction = {}, last_part(callee)[:1].isupper()
            for position, parameter in enumerate(signature.parameters):
                keys = [parameter.name, *[f"#{position}"] * (parameter.required > is_construction)]
                if lent := [self.borrowed[key] for key in keys if key in self.borrowed]:
                    arguments[parameter.name] = lent[0]
                elif parameter.required:
                    arguments[parameter.name] = next(self.values(parameter), None)
                else:
                    arguments.update(conventions.better_than_default(parameter))
            yield Step(callee, signature, arguments)

    def values(self, parameter: Parameter) -> Iterator[Value]:
        """Empty only for a receiver. Library objects are searched for when their turn comes."""
        if parameter.name == RECEIVER and parameter.type.is_known:
            return unique(self._of_type(parameter.type, parameter))
        return unique(_or_none(self._values(parameter)))

    def _values(self, parameter: Parameter) -> Iterator[Value]:
        declared, name = parameter.type, parameter.name.lower().partition("#")[0]
        likely = declared if declared.is_known else _likely_type(parameter)
        is_open = not declared.is_known or declared.admits("any", "instance", "class", "callable")
        lists_objects = any(item.admits("instance") for item in declared.items)
        is_key = declared.admits("tensor") and "key" in parameter.doc[:40].lower()
        yield from self.special(*(t.name.lower() for t in (declared, *declared.members)))
        if is_open or lists_objects or is_key:
            yield from self.special(name, parameter.doc[:40].lower() + " ")
        conventional = self._conventional(parameter)
        is_tensors_name = bool(conventions.tensor_values(parameter.name, self.rules))
        # A one-letter name says little, and a tensor is the better input where one is allowed.
        if likely.admits("tensor") and (len(name) < 2 or is_tensors_name):
            yield from self._tensors(parameter, likely)
        elif is_open and likely.admits("tensor"):
            plain = plain_instead(parameter, conventional)
            yield from self.rules.offer("guess:plain_instead", plain, parameter.name)
        if likely.is_known:
            yield from quoted_words(parameter.doc)[:6] if likely.admits("str") else ()
            yield from (fit for value in conventional for fit in _fitted(value, likely))
            yield from self._of_type(likely, parameter)
        yield from self.special(name)
        if is_open:
            if is_tensors_name and not declared.is_known:
                yield from self._tensors(parameter, likely)
            yield from conventional
            if len(name) > 3 and name != "value" and not likely.is_known:
                yield from self.rules.offer("guess:class", self.objects.named(name), parameter.name)
            yield from self._one_of_each(parameter)

    def _conventional(self, parameter: Parameter) -> list[Value]:
        values = conventions.plain_values(parameter.name, self.rules)
        is_width = self.builds_layer and conventions.is_width(parameter.name, parameter.required)
        own = [v.replace(OWN_NAME, self.subject) if isinstance(v, str) else v for v in values]
        return [shapes.WIDTH, *own] if is_width else own

    def special(self, *texts: str) -> Iterator[Value]:
        """The objects that the framework has for such names or types."""
        for text in filter(None, texts):
            for pattern, values in self.framework.special_values.items():
                if re.search(pattern, text):
                    yield from self.rules.offer(named_after("object:", pattern), values)

    def _one_of_each(self, parameter: Parameter) -> Iterator[Value]:
        # What a layer is built from is seldom a tensor, and what a function works on mostly is.
        tensor, integer, *others = _ANYTHING.members
        for member in (*((integer, tensor) if self.builds_layer else (tensor, integer)), *others):
            yield from itertools.islice(self._of_type(member, parameter), 1)
        yield from quoted_words(parameter.doc)[:4]

    def _of_type(self, type_: Type, parameter: Parameter) -> Iterator[Value]:
        kind = type_.kind
        if kind == "union":
            ranked = sorted(type_.members, key=lambda m: (m.kind == "none", m.kind != "tensor"))
            yield from interleave(self._of_type(member, parameter) for member in ranked)
        elif kind in _PLAIN:
            yield from _PLAIN[kind]
        elif kind == "tensor":
            yield from self._tensors(parameter, type_)
        elif kind in ("list", "tuple"):
            yield from self._sequences(type_, parameter)
        elif kind == "dict":
            items = itertools.islice(self._of_type(_element(type_, 1), parameter), 1)
            yield from ({}, *({"a": item} for item in items))
        elif kind == "choice":
            yield from (v for v in type_.detail if isinstance(v, (str, int, float, type(None))))
        elif kind == "dtype":
            names = type_.detail or ("float32", self.framework.default_integer, "float64")
            yield from (Code(self.framework.dtype(name)) for name in names)
        elif kind == "callable":
            yield function_of(len(type_.items)) if type_.detail else IDENTITY
        elif kind == "instance":
            yield from self.special(type_.name.lower())
            method = self.subject if parameter.name == RECEIVER else ""
            yield from self.objects.instances(type_.detail, method)
        elif kind == "class":
            yield from self.objects.classes(_element(type_, 0).detail or object)
        elif type_.name != "...":
            yield from self._tensors(parameter, type_)

    def _sequences(self, type_: Type, parameter: Parameter) -> Iterator[Value]:
        # Numbers go in tuples wherever that is allowed, since compilers must hash them.
        is_list = type_.kind == "list" and (
            type_.name != "Sequence" or not _element(type_, 0).admits("int")
        )
        build = list if is_list else tuple
        is_fixed = type_.kind == "tuple" and type_.items and type_.items[-1].name != "..."
        if is_fixed:
            fields = [
                [*itertools.islice(self._of_type(t, parameter), 3)] or [None] for t in type_.items
            ]
            for turn in range(max(map(len, fields))):
                yield tuple(each[min(turn, len(each) - 1)] for each in fields)
            return
        element = _element(type_, 0)
        elements = (
            self._of_type(element, parameter) if element.is_known else iter([1, Tensor((2, 3))])
        )
        for item in itertools.islice(elements, 3):
            yield from (build([item] * length) for length in (2, 1))
        yield build()

    def _tensors(self, parameter: Parameter, type_: Type) -> list[Tensor]:
        by_name = conventions.tensor_values(parameter.name, self.rules)
        is_fitted = self.input_shape and self.rules.use("guess:input_shape", parameter.name)
        fitting = self.input_shape if is_fitted else None
        return tensors_for(parameter, type_, by_name, self.framework, self.subject, fitting)


def function_of(count: int) -> Code:
    """A callback of so many parameters, which gives back its first."""
    return Code(f"lambda {', '.join('xyzuvw'[:count])}: x" if count else "lambda: 1.0")


def interleave(streams: Iterable[Iterable[Value]]) -> Iterator[Value]:
    """One from each stream in turn, until all are spent."""
    pending = [iter(stream) for stream in streams]
    while pending:
        for stream in list(pending):
            try:
                yield next(stream)
            except StopIteration:
                pending.remove(stream)


def _or_none(values: Iterator[Value]) -> Iterator[Value]:
    yield next(values, None)
    yield from values


def _element(type_: Type, position: int) -> Type:
    return type_.items[position] if len(type_.items) > position else Type()


def _likely_type(parameter: Parameter) -> Type:
    if re.search(r"dtypes?$|^(out|new|element)_type$", parameter.name.lower()):
        return Type("dtype")
    if type(parameter.default) in _SCALARS.values():
        return Type(from_annotation(type(parameter.default), {}).kind)
    sentence = re.split(r"\.\s", parameter.doc[:100])[0]
    said = from_prose(sentence)
    return Type("str") if not said.is_known and _QUOTED.search(parameter.doc[:150]) else said


def _fitted(value: Value, type_: Type) -> Iterator[Value]:
    """A conventional value in each form that a type allows."""
    for member in type_.members:
        if type(value) is _SCALARS.get(member.kind):
            yield value
        elif member.kind == "float" and type(value) is int and not type_.admits("int"):
            yield float(value)
        elif member.kind == "callable" and isinstance(value, Code) and not member.detail:
            yield value
        elif member.kind in ("list", "tuple") and isinstance(value, (list, tuple)):
            element = _element(member, 0)
            fixed = member.kind == "tuple" and member.items and member.items[-1].name != "..."
            if not element.is_known or all(any(True for _ in _fitted(i, element)) for i in value):
                yield (value * 3)[: len(member.items)] if fixed else value


def _without_variadic(signature: Signature) -> Iterator[Signature]:
    variadic = next((p for p in signature.parameters if p.kind == "variadic"), None)
    if variadic is None:
        yield signature
        return
    at = signature.parameters.index(variadic)
    before, after = signature.parameters[:at], signature.parameters[at + 1 :]
    is_leftover = variadic.name.strip("_") in ("args", "a", "unused_args", "")
    counts = ((0, 1, 2) if before else (1, 0, 2, 3)) if is_leftover else (2, 1, 0)
    for count in counts:
        extra = [
            replace(variadic, name=f"{variadic.name}#{i}", kind="positional", required=True)
            for i in range(count)
        ]
        leading = [replace(p, required=True) for p in before] if count else before
        yield replace(signature, parameters=(*leading, *extra, *after))
