"""Rules that change what kind of thing an argument is."""

import ast
import itertools
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.program import RECEIVER, Program
from everycall.lib_scraping.calls.values import Code, Tensor, Value
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.conventions import IDENTITY
from everycall.lib_scraping.probe.search.guess.values import function_of, quoted_words

_RESULTS = ("x.sum()", "(x, x)", "y", "x + y", "(x, x, x)", "False", "1.0", "None")
_BARE_LIST = re.compile(
    r"(?:one of|either|from|are|be|supported|following(?: \w+){1,2})\W+((?:\w+(?:,? or |, ))+\w+)"
)
_WANTED_CLASS = re.compile(
    r"(?:instance of|isinstance\([\w.]+,|must be an?|[Ee]xpected(?: an?)?) \W*([\w.]+)(?![\w.(])"
)


_INTEGER = r"\bint(eger)?s?\b|integral|index|concrete|hashable"
_PLAIN_TYPES: tuple[tuple[str, list[Value]], ...] = (
    (_INTEGER, [2, 1, (1, 1), 0]),
    (r"\bfloat\b|number|scalar|ambiguous", [0.5]),
    (r"tensor|array|'(shape|dtype|ndim|dim|device|size)'", [Tensor((2, 3)), Tensor(())]),
    (r"\bstr(ing)?\b|'(lower|upper|split|startswith)'", ["example"]),
    (r"\bbool\b", [False]),
    (r"dict|mapping|'(items|keys|get)'", [{}]),
)


def fit_callback(failed: FailedTry) -> Iterator[Program]:
    """Answers "<lambda>() takes 1 positional argument but 2 were given", and "not callable"."""
    if failed.says("callable|expected a function"):
        yield from (failed.call.set(slot, IDENTITY) for slot in failed.accused[:3])
    callbacks = {slot: found for slot in failed.suspects if (found := _lambda(failed.call[slot]))}
    if "<lambda>()" in failed.message:
        given = re.search(r"but (\d) w", failed.message)
        wanted = function_of(int(given[1]) if given else 0)
        if "keyword" in failed.message:
            wanted = Code("lambda x, *args, **kwargs: x")
        yield from (failed.call.set(slot, wanted) for slot in callbacks)
        yield failed.call.set_all(dict.fromkeys(callbacks, wanted))
    elif failed.says(r"scalar|pair|unpack|return|output|predicate|bool"):
        for body in map(syntax.parse, _RESULTS):
            made = {slot: ast.Lambda(each.args, body) for slot, each in callbacks.items()}
            new = {s: Code(ast.unparse(f)) for s, f in made.items() if not syntax.free_names(f)}
            yield from (*map(failed.call.set, new, new.values()), failed.call.set_all(new))


def _lambda(value: Value) -> ast.Lambda | None:
    is_code = isinstance(value, Code) and not value.text.startswith("*")
    node = getattr(syntax.module(value.text).body[0], "value", None) if is_code else None
    return node if isinstance(node, ast.Lambda) else None


def add_key(failed: FailedTry) -> Iterator[Program]:
    """Answers "KeyError: 'image'": put that key in a dict argument, or in a dict inside one."""
    missing = re.match(r"(?:KeyError: '|\w+: Missing key )(\w+)(?:'$| in)", failed.message)
    names = [missing[1]] if missing else quoted_words(failed.message)[:2]
    for slot, name in itertools.product(failed.suspects, names):
        if type(known := failed.call[slot]) is not dict:
            continue
        if name not in known:
            yield failed.call.set(slot, {**known, name: failed.guess_for(name)})
            yield failed.call.set(slot, {**known, name: {}})
        for key, inner in known.items():
            if type(inner) is dict and name not in inner:
                yield failed.call.set(slot, {**known, key: {**inner, name: failed.guess_for(name)}})


def choose_in_dict(failed: FailedTry) -> Iterator[Program]:
    """Answers `config["mode"] == "fast"` or `self.mode == "fast"` with that word for a key."""
    compared = re.findall(r"(\w+)([\"']\])? *[=!]= *[\"'](\w+)", failed.check)[:2]
    for slot, (name, is_key, word) in itertools.product(failed.suspects, compared):
        if type(known := failed.call[slot]) is dict:
            # `name` may be one of `layer_names`.
            keys = [key for key in known if str(key).endswith((name, f"{name}s"))]
            for key in [name] if is_key else keys:
                is_list = type(known.get(key)) is list
                yield failed.call.set(slot, known | {key: [word] if is_list else word})


def supply_attribute(failed: FailedTry) -> Iterator[Program]:
    """Answers "'Tensor' object has no attribute 'rotation'": pass a library object that has it."""
    owner = re.search(r"(\w+)(?:' object)? has no attribute '?(\w+)", failed.message)
    if not owner:
        return
    lacking = [slot for slot in failed.suspects if failed.given_types.get(slot) == owner[1]]
    if owner[1].endswith("Tracer"):  # as a compiled function sees any of its tensors
        lacking = [slot for slot, _ in failed.tensors()]
    for slot in lacking[:2]:
        if failed.call.steps[0].callee is None:  # a method's `other` is one of its own kind
            yield failed.call.set(slot, failed.call[0, RECEIVER])
        for value in itertools.islice(failed.guesser.objects.having(owner[2]), 2):
            yield failed.call.set(slot, value)
        yield failed.call.set(slot, None)  # as for the `parent` of a root


def use_listed_choice(failed: FailedTry) -> Iterator[Program]:
    """Answers "mode must be one of 'nearest', 'linear'", or the same list in the failing check."""
    tests = [line for line in failed.check.splitlines() if re.match(r"\s*((el)?if|assert)\b", line)]
    compared = re.findall(r"(?:==|!=| in) *([(\[{]?[\"'].*)", "\n".join(tests))
    words = quoted_words(" ".join(compared)) + failed.choices + quoted_words(failed.message)
    if (listed := _BARE_LIST.search(failed.message)) and not re.search(r", (got|but)$", listed[1]):
        words += re.split(r",? or |, ", listed[1])
    taken = {slot[1] for slot in failed.parameters}
    words = [word for word in words if word not in taken]
    texts = [slot for slot in failed.suspects if isinstance(failed.call[slot], str)]
    slots = [slot for slot in texts if failed.names(slot) or failed.call[slot] in failed.message]
    if not slots and failed.says(r"one of|either|must be|should be|unknown|unsupported|valid"):
        slots = texts or failed.accused[:1] * bool(compared or failed.says("one of|either|be in "))
    for slot in slots[:2]:
        fresh = [word for word in words if word != failed.call[slot]]
        yield from (failed.call.set(slot, word) for word in fresh[:5])


def use_stated_value(failed: FailedTry) -> Iterator[Program]:
    """Answers "steps must be [8, 16, 32]"."""
    if stated := re.search(r"(?:must|should) be:? [(\[](\d+(?:, ?\d+)+)[)\]]", failed.message):
        numbers = [int(number) for number in stated[1].split(",")]
        for slot in failed.accused[:2]:
            if isinstance(sequence := failed.call[slot], (list, tuple)):
                yield failed.call.set(slot, type(sequence)(numbers))


def use_stated_type(failed: FailedTry) -> Iterator[Program]:
    """Answers "argument 'dim' must be int, not Tensor", "'int' object is not iterable"."""
    if not failed.says(r"^(type|attribute)error|must be an? |expect(s|ed) \w|isinstance|list of"):
        return
    words = f"{failed.lower} {' '.join(re.findall(r'isinstance.*', failed.check))}".lower()
    for slot in failed.accused[:2]:
        named = _WANTED_CLASS.findall(f"{failed.message} {failed.check}")[:2]
        made = (failed.guesser.objects.named(last_part(word.strip("."))) for word in named)
        for value in itertools.chain(
            _conversions(failed.call[slot], words),
            itertools.islice(itertools.chain.from_iterable(made), 3),
            itertools.islice(failed.guesses(slot), 3),
        ):
            yield failed.call.set(slot, value)


def _conversions(value: Value, words: str) -> Iterator[Value]:
    if isinstance(value, (list, tuple)):
        if "iterable" in words:
            yield from ([value, value[::-1]], [value])
        elif value:
            yield tuple(value) if "hashable" in words else value[0]
        yield from [(1,) * len(value)] * bool(re.search(_INTEGER, words))
    elif re.search(r"iterable|len\(\)|subscript|tuple|list|sequence|unpack", words):
        if isinstance(value, Tensor):
            yield from ((1, 1), (0,)) if "int" in words else ()
            yield from ([value, value], [value])
        else:
            yield from ((value, value), (value,))
    for pattern, plain in _PLAIN_TYPES:
        if re.search(pattern, words) and type(value) is not type(plain[0]):
            yield from plain
