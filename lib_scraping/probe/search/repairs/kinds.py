"""Rules that change what kind of thing an argument is."""

import itertools
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Code, Record, Tensor, Value
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.conventions import IDENTITY
from everycall.lib_scraping.probe.search.guess.values import function_of, interleave, quoted_words

_RESULTS = ("x.sum()", "(x, x)", "y", "x + y", "x * 2", "False", "1.0", "None")
_BARE_LIST = re.compile(
    r"(?:one of|either|from|are|be|supported|following(?: \w+){1,2})\W+((?:\w+(?:,? or |, ))+\w+)"
)
_WANTED_CLASS = re.compile(
    r"(?:instance of|isinstance\([\w.]+,|must be an?|[Ee]xpected(?: an?)?) \W*([\w.]+)(?![\w.(])"
)


def _callbacks(failed: FailedTry) -> list[Slot]:
    values = ((slot, failed.call[slot]) for slot in failed.suspects)
    return [s for s, v in values if isinstance(v, Code) and v.text.startswith("lambda")]


def fit_callback(failed: FailedTry) -> Iterator[Program]:
    """Answers "<lambda>() takes 1 positional argument but 2 were given", and "not callable"."""
    if failed.says("not callable|callable|expected a function"):
        for slot in failed.accused[:3]:
            yield failed.call.set(slot, IDENTITY)
    callbacks = _callbacks(failed)
    if "<lambda>()" in failed.message:
        given = re.search(r"but (\d) w", failed.message)
        wanted = function_of(int(given[1]) if given else 0)
        if "keyword" in failed.message:
            wanted = Code("lambda x, *args, **kwargs: x")
        yield from (failed.call.set(slot, wanted) for slot in callbacks)
        yield failed.call.set_all(dict.fromkeys(callbacks, wanted))
        for slot in failed.suspects:  # one that a constructor has only stored
            if isinstance(made := failed.call[slot], Code):
                lenient = made.text.replace(IDENTITY.text, "lambda x, *rest: x")
                yield failed.call.set(slot, Code(lenient))
    elif unpacked := re.search(r"values to unpack \(expected ([2-9])", failed.message):
        for slot, item in itertools.product(callbacks, ("x", "0")):
            head = failed.call[slot].text.partition(":")[0]
            yield failed.call.set(slot, Code(f"{head}: ({', '.join(item * int(unpacked[1]))})"))
    elif "<class 'function'>" in failed.message:  # it was given a function, and gave that back
        second = {s: Code(failed.call[s].text.replace("y: x", "y: y")) for s in callbacks}
        yield failed.call.set_all(second)
    elif failed.says(r"scalar|pair|unpack|return|output|predicate|bool"):
        for slot, result in itertools.product(callbacks, _RESULTS):
            head = failed.call[slot].text.partition(":")[0]
            if all(name in head[6:] for name in re.findall(r"\b[xy]\b", result)):
                yield failed.call.set(slot, Code(f"{head}: {result}"))


def return_a_module(failed: FailedTry) -> Iterator[Program]:
    """Answers "'int' object is not callable", where a layer calls what a function has built."""
    if failed.says(r"object is not callable|not a module|(forward|call)\(\) (takes|got)"):
        for slot in _callbacks(failed)[:2]:
            yield from (failed.call.set(slot, v) for v in failed.guesser.special("layer_factory"))


def pass_a_module(failed: FailedTry) -> Iterator[Program]:
    """Answers "tuple is not a Module subclass", "g is required to be an instance of nn.Module"."""
    if failed.says(
        r"not a module|(instance of|must be an?|expected( an?)?) \W?([\w.]+\.)?module\b"
    ):
        stated = re.search(r"(\w+) is not a Module", failed.message)
        of_that_type = [
            s for s in failed.suspects if stated and failed.given_types.get(s) == stated[1]
        ]
        for slot in (of_that_type or failed.accused)[:2]:
            for module in itertools.islice(failed.guesser.special("module"), 2):
                yield from (failed.call.set(slot, each) for each in (module, [module]))


def say_nothing(failed: FailedTry) -> Iterator[Program]:
    """Answers "Unsupported compression_type: 1", "could not parse": no text is the default one."""
    if failed.says(r"unsupported|unrecognized|unknown|invalid|parse|specification"):
        for slot in failed.accused[:3]:
            value = failed.call[slot]
            if isinstance(value, Tensor) and value.dtype == "string":
                yield failed.call.set(slot, [""] * value.size if value.shape else "")
            elif isinstance(value, str):
                yield failed.call.set(slot, "")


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
        yield from (failed.call.set(slot, word) for word in failed.guesser.objects.words(slot[1]))
    for slot in failed.suspects:
        items = failed.call[slot]
        if type(items) in (list, tuple) and items and f"'{items[0]}'" in failed.message:
            fresh = [word for word in words if word != items[0]]
            yield from (failed.call.set(slot, type(items)([word])) for word in fresh[:3])


def use_stated_value(failed: FailedTry) -> Iterator[Program]:
    """Answers "steps must be [8, 16, 32]"."""
    if stated := re.search(r"(?:must|should) be:? [(\[](\d+(?:, ?\d+)+)[)\]]", failed.message):
        numbers = [int(number) for number in stated[1].split(",")]
        for slot in failed.accused[:2]:
            if isinstance(sequence := failed.call[slot], (list, tuple)):
                yield failed.call.set(slot, type(sequence)(numbers))


def use_stated_extension(failed: FailedTry) -> Iterator[Program]:
    """Answers "the filename must have the .ply extension"."""
    stated = re.search(r"[ '\"](\.[a-z\d]{2,8})\b", failed.message)
    if stated and failed.says("extension|suffix|end (with|in)"):
        for slot in failed.accused[:2]:
            if isinstance(failed.call[slot], str):
                yield failed.call.set(slot, f"example{stated[1]}")


def use_stated_class(failed: FailedTry) -> Iterator[Program]:
    """Answers "should be a subclass of geoopt.Manifold", "must be torch.dtype, not Tensor"."""
    if failed.says(r"must be an? (type|class)\b|attribute '__(qual)?name__'"):
        for name in ("Exception", failed.framework.tensor_types[0]):
            yield from (failed.call.set(slot, Code(name)) for slot in failed.accused[:2])
    if failed.says(r"must be (an? )?\w*\.?dtype|expected datatype"):
        dtype = Code(failed.framework.dtype("float32"))
        yield from (failed.call.set(slot, dtype) for slot in failed.accused[:2])
    if stated := re.search(r"subclass of \W*(?:[\w.]+\.)?(\w+)", failed.message):
        for value in failed.guesser.objects.classes_named(stated[1]):
            yield from (failed.call.set(slot, value) for slot in failed.accused[:2])


def use_stated_type(failed: FailedTry) -> Iterator[Program]:
    """Answers "argument 'dim' must be int, not Tensor", "'int' object is not iterable"."""
    if not failed.says(r"^(type|attribute)error|must be an? |expect(s|ed) \w|isinstance|list of"):
        return
    words = f"{failed.lower} {' '.join(re.findall(r'isinstance.*', failed.check))}".lower()
    for slot in _of_stated_type(failed)[:2]:
        for value in _conversions(failed.call[slot], words):
            yield failed.call.set(slot, value)
        for word in _WANTED_CLASS.findall(f"{failed.message} {failed.check}")[:2]:
            for value in itertools.islice(
                failed.guesser.objects.named(word.strip(".").rpartition(".")[2]), 2
            ):
                yield failed.call.set(slot, value)
        yield from (
            failed.call.set(slot, value) for value in itertools.islice(failed.guesses(slot), 3)
        )


def _of_stated_type(failed: FailedTry) -> list[Slot]:
    """The accused, first those that are or hold what "'int' object is not iterable" is about."""
    stated = re.search(r"'(\w+)' object is not iterable|non-iterable (\w+)", failed.message)

    def is_other(slot: Slot) -> bool:
        value = failed.call[slot]
        items = value if isinstance(value, (list, tuple)) else [value]
        return not stated or not any(type(item).__name__ in stated.groups() for item in items)

    return sorted(failed.accused, key=is_other)


def mend_field(failed: FailedTry) -> Iterator[Program]:
    """Answers "'float' object is not subscriptable" at `state.scale[i]` in that field alone."""
    tensors = [Tensor((3,)), Tensor((2,), failed.framework.default_integer, "ones")]
    return interleave(
        [
            failed.call.set(slot, record | {name: value})
            for value in (*tensors, *_conversions(record[name], failed.lower))
        ]
        for slot in failed.suspects
        if isinstance(record := failed.call[slot], Record)
        for name in record
        if re.search(rf"\.{name}\b", failed.check)
    )


def _conversions(value: Value, words: str) -> Iterator[Value]:
    is_sequence = isinstance(value, (list, tuple))
    if not is_sequence and re.search(
        r"iterable|len\(\)|subscript|tuple|list|sequence|unpack", words
    ):
        yield from ((1, 1), (0,)) if isinstance(value, Tensor) and "int" in words else ()
        yield from (
            ([value, value], [value]) if isinstance(value, Tensor) else ((value, value), (value,))
        )
    if isinstance(value, tuple) and re.search(r"list(/tuple)? of", words):
        yield [value, value]
    if is_sequence and len(value) == 2 and "iterable" in words:
        yield [value, value[::-1]]
    if is_sequence and value:
        yield tuple(value) if "hashable" in words else [value] if "iterable" in words else value[0]
    if (
        re.search(r"\bint(eger)?s?\b|integral|index|concrete|hashable", words)
        and type(value) is not int
    ):
        yield from (2, 1, (1, 1), 0) if not is_sequence else ((1,) * len(value),)
    if re.search(r"\bfloat\b|number|scalar|ambiguous", words) and type(value) is not float:
        yield 0.5
    if re.search(r"tensor|array|'(shape|dtype|ndim|dim|device|size)'", words) and not isinstance(
        value, Tensor
    ):
        yield from (Tensor((2, 3)), Tensor(()))
    for pattern, plain in (
        (r"\bstr(ing)?\b|'(lower|upper|split|startswith)'", "example"),
        (r"\bbool\b", False),
        (r"dict|mapping|'(items|keys|get)'", {}),
    ):
        if re.search(pattern, words):
            yield plain
