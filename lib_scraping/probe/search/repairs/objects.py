"""Rules that pass another library object, or the same one twice."""

import ast
import inspect
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import attribute_of, found_at
from everycall.lib_scraping.calls.program import RECEIVER, Program, Slot, Step, has_statements
from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Code, Tensor, Value
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.signatures.read import signatures_of, without_receiver

_OF_A_DISTRIBUTION = ("log_prob", "sample", "rsample", "event_shape", "batch_shape")
_TESTS_A_TYPE = re.compile(r"isinstance\(|\btype\w*\(")
_SHARED = "shared"


def use_checked_class(failed: FailedTry) -> Iterator[Program]:
    """`if type(conv) is not nn.Conv1d or not isinstance(bn, NORMS): raise`: pass those."""
    slots = {slot[1]: slot for slot in reversed(failed.suspects) if slot[1] != RECEIVER}
    wanted: dict[Slot, list[type]] = {}
    for test in filter(_TESTS_A_TYPE.search, re.split(r"\n|\band\b|\bor\b", failed.check)):
        words = re.findall(r"[A-Za-z_][\w.]*", test)
        classes = [cls for word in words for cls in failed.classes.get(word, ())]
        tested = [slots[word] for word in words if word in slots] or failed.accused
        if classes and tested and tested[0][1] != RECEIVER:
            wanted.setdefault(tested[0], classes[:2])
    made = {slot: _instances(failed, classes) for slot, classes in wanted.items()}
    if len(made) > 1:
        yield failed.call.set_all({slot: values[0] for slot, values in made.items() if values})
    yield from (failed.call.set(slot, value) for slot in made for value in made[slot])


def _instances(failed: FailedTry, classes: list[type]) -> list[Value]:
    makers = map(failed.guesser.objects.instances, classes)
    return [value for maker in makers for value in itertools.islice(maker, 1)]


def supply_attribute(failed: FailedTry) -> Iterator[Program]:
    """Answers "'Tensor' object has no attribute 'rotation'": pass a library object that has it."""
    owner = re.search(r"'?([\w.]+)(?:' object)? has no attribute '?(\w+)", failed.message)
    if not owner:
        return
    kind = owner[1].rpartition(".")[2]
    lacking = [slot for slot in failed.suspects if failed.given_types.get(slot) == kind]
    if kind.endswith("Tracer"):  # as a compiled function sees any of its tensors
        lacking = [slot for slot, _ in failed.tensors()]
    for slot in lacking[:2]:
        if failed.call.steps[0].callee is None:  # a method's `other` is one of its own kind
            yield failed.call.set(slot, failed.call[0, RECEIVER])
        for value in itertools.islice(failed.guesser.objects.having(owner[2]), 2):
            yield failed.call.set(slot, value)
        if owner[2] in _OF_A_DISTRIBUTION:
            yield from (failed.call.set(slot, v) for v in failed.guesser.special("distribution"))
        yield failed.call.set(slot, None)  # as for the `parent` of a root


def set_attribute(failed: FailedTry) -> Iterator[Program]:
    """Answers "the module must have qconfig defined", for settings that users assign to one."""
    for name in re.findall(r"(?:must have|no attribute) \W?(\w+)", failed.message)[:1]:
        modules = [slot for slot in failed.modules if slot[1] != RECEIVER]
        for slot, setting in itertools.product(
            modules, failed.guesser.special(f"{name} attribute")
        ):
            if not has_statements(module := failed.call[slot]):
                made = f"module = {failed.framework.spell(module)}"
                yield failed.call.set(slot, Code(f"{made}\nmodule.{name} = {setting.text}\nmodule"))


def switch_to_evaluation(failed: FailedTry) -> Iterator[Program]:
    """Answers "Fusion only for eval!", "call .eval() on your module first"."""
    method = failed.framework.module_evaluation
    if method and failed.says(r"\beval(uation)?\b"):
        modules = (slot for slot in failed.modules if isinstance(failed.call[slot], Code))
        yield failed.call.set_all({s: Code(f"{failed.call[s].text}{method}()") for s in modules})


def run_for_evaluation(failed: FailedTry) -> Iterator[Program]:
    """Answers a complaint about training from a module that is itself the target."""
    method = failed.framework.module_evaluation
    if method and _called_object(failed) and failed.says(r"(?<![a-z])train(ing)?(?![a-z])"):
        yield _before_the_call(failed.call, Step(method, Signature(()), {}))


def prepare_object(failed: FailedTry) -> Iterator[Program]:
    """Answers "Please call fit first" from an object's call, if that method gives the object."""
    asked = re.search(r"(?i)\b(?:call|run|invoke) \W*(?:self\.)?([a-z]\w+)", failed.message)
    if not asked or not (maker := _called_object(failed)):
        return
    if inspect.isfunction(method := attribute_of(found_at(maker), asked[1])):
        signatures = map(without_receiver, signatures_of(method))
        step = next(failed.guesser.first_steps(f".{asked[1]}", signatures))
        yield _before_the_call(failed.call, step)


def _called_object(failed: FailedTry) -> str | None:
    """`C`, if it is the second call of `C(...)(...)` that has failed."""
    steps = failed.call.steps
    return steps[0].callee if failed.stage == 1 and steps[1].callee == "" else None


def _before_the_call(call: Program, step: Step) -> Program:
    return Program((call.steps[0], step, *call.steps[1:]))


def name_a_member(failed: FailedTry) -> Iterator[Program]:
    """Answers "Linear has no attribute `example`" with the names that the other arguments hold."""
    for slot in failed.suspects if failed.says(r"attribute|keyerror|not found|exist|\bno ") else ():
        word = failed.call[slot]
        if isinstance(word, str) and re.search(rf"\b{re.escape(word)}\b", failed.message):
            yield from (failed.call.set(slot, name) for name in failed.member_names[:4])


def pack(failed: FailedTry) -> Iterator[Program]:
    """Answers any complaint while `packed_weight` is a plain tensor: have the library pack it."""
    plain = (slot for slot, tensor in failed.tensors(99) if tensor.wrap == "{}")
    if slots := [slot for slot in plain if re.search(r"(^|_)(pre)?packed", slot[1])]:
        for packer in failed.guesser.objects.packers()[:2]:
            yield failed.call.change_tensors(partial(Tensor.but, wrap=packer + "({})"), slots)


def share_value(failed: FailedTry) -> Iterator[Program]:
    """Answers "the node is not in this graph": make once what several arguments each make."""
    if not re.search(rf"{reasons.NOT_SHARED}|segmentation|internal assert", failed.lower):
        return
    call = failed.call
    slots = [(at, name) for at, step in enumerate(call.steps) for name, _, _ in step.written()]
    codes = {slot: failed.framework.spell(call[slot]) for slot in slots}
    if any(_SHARED in code or "\n" in code for code in codes.values()):
        return
    counts = Counter(part for code in codes.values() for part in _constructions(code))
    repeated = sorted((part for part in counts if counts[part] > 1), key=len, reverse=True)
    for part in repeated[:3]:
        values = {s: code.replace(part, _SHARED) for s, code in codes.items() if part in code}
        first = next(iter(values))
        values[first] = f"{_SHARED} = {part}\n{values[first]}"
        yield call.set_all({slot: Code(code) for slot, code in values.items()})


def _constructions(code: str) -> list[str]:
    """The calls in some code that use none of its variables."""
    tree = syntax.parse(code)
    free = syntax.free_names(tree)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    own = (node for node in calls if syntax.free_names(node) <= free)
    return list(dict.fromkeys(filter(None, (ast.get_source_segment(code, node) for node in own))))
