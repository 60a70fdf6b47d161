"""Rules that change what kind of thing an argument is."""

import itertools
import re
from collections.abc import Iterator

from lib_scraping.probe.drafts import RECEIVER, Draft, Slot
from lib_scraping.probe.search.clues import Clue
from lib_scraping.probe.search.conventions import IDENTITY
from lib_scraping.probe.search.guesses import function_of, interleave, quoted_words
from lib_scraping.probe.values import Code, Record, Tensor, Value

_RESULTS = ("x.sum()", "(x, x)", "y", "x + y", "x * 2", "False", "1.0", "None")
_BARE_LIST = re.compile(r"(?:one of|either|from|are|be|supported)\W+((?:\w+(?:,? or |, ))+\w+)")


def _callbacks(clue: Clue) -> list[Slot]:
    values = ((slot, clue.draft[slot]) for slot in clue.suspects)
    return [s for s, v in values if isinstance(v, Code) and v.text.startswith("lambda")]


def fit_callback(clue: Clue) -> Iterator[Draft]:
    """Answers "<lambda>() takes 1 positional argument but 2 were given", and "not callable"."""
    if clue.says("not callable|callable|expected a function"):
        for slot in clue.accused[:3]:
            yield clue.draft.set(slot, IDENTITY)
    callbacks = _callbacks(clue)
    if "<lambda>()" in clue.message:
        given = re.search(r"but (\d) w", clue.message)
        wanted = function_of(int(given[1]) if given else 0)
        if "keyword" in clue.message:
            wanted = Code("lambda x, *args, **kwargs: x")
        yield from (clue.draft.set(slot, wanted) for slot in callbacks)
        yield clue.draft.set_all(dict.fromkeys(callbacks, wanted))
    elif clue.says(r"scalar|pair|unpack|return|output|predicate|bool"):
        for slot, result in itertools.product(callbacks, _RESULTS):
            head = clue.draft[slot].text.partition(":")[0]
            if all(name in head[6:] for name in re.findall(r"\b[xy]\b", result)):
                yield clue.draft.set(slot, Code(f"{head}: {result}"))


def add_key(clue: Clue) -> Iterator[Draft]:
    """Answers "KeyError: 'image'": put that key in a dict argument."""
    missing = re.match(r"KeyError: '(\w+)'$", clue.message)
    names = [missing[1]] if missing else quoted_words(clue.message)[:2]
    for slot, name in itertools.product(clue.suspects, names):
        if type(known := clue.draft[slot]) is dict and name not in known:
            yield clue.draft.set(slot, {**known, name: clue.guess_for(name)})
            yield clue.draft.set(slot, {**known, name: {}})


def use_listed_choice(clue: Clue) -> Iterator[Draft]:
    """Answers "mode must be one of 'nearest', 'linear'", or the same list in the failing check."""
    tests = [line for line in clue.check.splitlines() if re.match(r"\s*((el)?if|assert)\b", line)]
    compared = re.findall(r"(?:==|!=| in) *([(\[{]?[\"'].*)", "\n".join(tests))
    words = quoted_words(" ".join(compared)) + clue.choices + quoted_words(clue.message)
    if listed := _BARE_LIST.search(clue.message):
        words += re.split(r",? or |, ", listed[1])
    taken = {slot[1] for slot in clue.parameters}
    words = [word for word in words if word not in taken]
    texts = [slot for slot in clue.suspects if isinstance(clue.draft[slot], str)]
    slots = [slot for slot in texts if clue.names(slot) or clue.draft[slot] in clue.message]
    if not slots and clue.says(r"one of|either|must be|should be|unknown|unsupported|valid"):
        slots = texts or clue.accused[:1] * bool(compared or clue.says("one of|either"))
    for slot in slots[:2]:
        fresh = [word for word in words if word != clue.draft[slot]]
        yield from (clue.draft.set(slot, word) for word in fresh[:5])
        yield from (clue.draft.set(slot, word) for word in clue.guesser.objects.words(slot[1]))
    for slot in clue.suspects:
        items = clue.draft[slot]
        if type(items) in (list, tuple) and items and f"'{items[0]}'" in clue.message:
            fresh = [word for word in words if word != items[0]]
            yield from (clue.draft.set(slot, type(items)([word])) for word in fresh[:3])
    # `config["mode"] == "fast"`: the choice is for a key of a dict.
    for key, word in re.findall(r"\[[\"'](\w+)[\"']\] *[=!]= *[\"'](\w+)", clue.check)[:2]:
        for slot in clue.suspects:
            if type(known := clue.draft[slot]) is dict:
                yield clue.draft.set(slot, {**known, key: word})


def use_stated_value(clue: Clue) -> Iterator[Draft]:
    """Answers "steps must be [8, 16, 32]"."""
    if stated := re.search(r"(?:must|should) be:? [(\[](\d+(?:, ?\d+)+)[)\]]", clue.message):
        numbers = [int(number) for number in stated[1].split(",")]
        for slot in clue.accused[:2]:
            if isinstance(sequence := clue.draft[slot], (list, tuple)):
                yield clue.draft.set(slot, type(sequence)(numbers))


def use_stated_extension(clue: Clue) -> Iterator[Draft]:
    """Answers "the filename must have the .ply extension"."""
    stated = re.search(r"[ '\"](\.[a-z\d]{2,8})\b", clue.message)
    if stated and clue.says("extension|suffix|end (with|in)"):
        for slot in clue.accused[:2]:
            if isinstance(clue.draft[slot], str):
                yield clue.draft.set(slot, f"example{stated[1]}")


def use_stated_class(clue: Clue) -> Iterator[Draft]:
    """Answers "should be a subclass of geoopt.Manifold", "must be torch.dtype, not Tensor"."""
    if clue.says(r"must be an? (type|class)\b|attribute '__(qual)?name__'"):
        yield from (clue.draft.set(slot, Code("Exception")) for slot in clue.accused[:2])
    if clue.says(r"must be (an? )?\w*\.?dtype|expected datatype"):
        dtype = Code(clue.framework.dtype("float32"))
        yield from (clue.draft.set(slot, dtype) for slot in clue.accused[:2])
    if stated := re.search(r"subclass of \W*(?:[\w.]+\.)?(\w+)", clue.message):
        for value in clue.guesser.objects.classes_named(stated[1]):
            yield from (clue.draft.set(slot, value) for slot in clue.accused[:2])


def use_stated_type(clue: Clue) -> Iterator[Draft]:
    """Answers "argument 'dim' must be int, not Tensor", "'int' object is not iterable"."""
    if not clue.says(r"^(type|attribute)error|must be an? |expect(s|ed) (an? )?\w+|isinstance"):
        return
    words = f"{clue.lower} {' '.join(re.findall(r'isinstance.*', clue.check))}".lower()
    for slot in clue.accused[:2]:
        for value in _conversions(clue.draft[slot], words):
            yield clue.draft.set(slot, value)
        for word in re.findall(
            r"(?:instance of|isinstance\([\w.]+,|must be an?|[Ee]xpected(?: an?)?) \W*([\w.]+)",
            f"{clue.message} {clue.check}",
        )[:2]:
            for value in itertools.islice(
                clue.guesser.objects.named(word.strip(".").rpartition(".")[2]), 2
            ):
                yield clue.draft.set(slot, value)
        yield from (
            clue.draft.set(slot, value) for value in itertools.islice(clue.guesses(slot), 3)
        )


def mend_field(clue: Clue) -> Iterator[Draft]:
    """Answers "'float' object is not subscriptable" at `state.scale[i]` in that field alone."""
    tensors = [Tensor((3,)), Tensor((2,), clue.framework.default_integer, "ones")]
    return interleave(
        [
            clue.draft.set(slot, record | {name: value})
            for value in (*tensors, *_conversions(record[name], clue.lower))
        ]
        for slot in clue.suspects
        if isinstance(record := clue.draft[slot], Record)
        for name in record
        if re.search(rf"\.{name}\b", clue.check)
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
    if is_sequence and value:
        yield tuple(value) if "hashable" in words else [value] if "iterable" in words else value[0]
    if re.search(r"\bint(eger)?s?\b|index|concrete|hashable", words) and type(value) is not int:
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


def supply_attribute(clue: Clue) -> Iterator[Draft]:
    """Answers "'Tensor' object has no attribute 'rotation'": pass a library object that has it."""
    owner = re.search(r"'([\w.]+)' object has no attribute '(\w+)'", clue.message)
    if not owner:
        return
    kind = owner[1].rpartition(".")[2]
    for slot in [slot for slot in clue.suspects if clue.given_types.get(slot) == kind][:2]:
        if clue.draft.steps[0].callee is None:  # a method's `other` is one of its own kind
            yield clue.draft.set(slot, clue.draft[0, RECEIVER])
        for value in itertools.islice(clue.guesser.objects.having(owner[2]), 2):
            yield clue.draft.set(slot, value)
        yield clue.draft.set(slot, None)  # as for the `parent` of a root
