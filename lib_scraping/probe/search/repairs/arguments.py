"""Rules about which arguments are passed at all."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Value
from everycall.lib_scraping.probe.search.failed_try import FailedTry


def go_offline(failed: FailedTry) -> Iterator[Program]:
    """Answers "the sandbox refused urllib.Request": switch off whatever asks for a download."""
    if failed.says("sandbox refused|urlerror|no such file"):
        switches = {
            slot: False if _is_flag(parameter) else None
            for slot, parameter in failed.parameters.items()
            if re.search("pretrain|download|weights|checkpoint|ckpt", slot[1])
        }
        yield failed.call.set_all(switches or _without_presets(failed))


def _is_flag(parameter: Parameter) -> bool:
    names_weights = type(parameter.default) is str
    return not names_weights and bool(re.search("pretrain|download", parameter.name))


def _without_presets(failed: FailedTry) -> dict[Slot, Value]:
    """A default may name a trained model, or stand for one."""
    changes: dict[Slot, Value] = {}
    for slot in failed.omitted:
        parameter = failed.parameters[slot]
        if type(parameter.default) is str and parameter.type.admits("none"):
            changes[slot] = None
        elif parameter.default is None and parameter.type.admits("instance"):
            changes[slot] = failed.guess(slot)
    return changes


def stay_on_cpu(failed: FailedTry) -> Iterator[Program]:
    """Answers "Torch not compiled with CUDA enabled", from an example that was written on a GPU."""
    yield from failed.rewritten(
        lambda code: re.sub(r"'(cuda|gpu)(:\d)?'", "'cpu'", code).replace(".cuda()", "")
    )


def replace_broken(failed: FailedTry) -> Iterator[Program]:
    """Answers an error in an argument's own code, as when an example is older than the library."""
    if (slot := failed.unevaluated) and slot in failed.parameters:
        is_required = failed.parameters[slot].required
        yield failed.call.set(slot, failed.guess(slot)) if is_required else failed.call.unset(slot)


def keep_setting(failed: FailedTry) -> Iterator[Program]:
    """Answers "it changes lib.get_mode()": a setter may be given what is already set."""
    if getter := re.fullmatch(r"it changes ([\w.]+\(\))", failed.message):
        yield from (failed.call.set(slot, Code(getter[1])) for slot in list(failed.parameters)[:1])


def add_missing(failed: FailedTry) -> Iterator[Program]:
    """Answers "f() missing 1 required positional argument: 'x'", from behind `*args`."""
    if not failed.says(r"missing .{0,30}argument|required (keyword )?argument"):
        return
    call, names = (
        failed.call,
        re.findall(r"['\"`](\w+)['\"`]", failed.message.rpartition("missing")[2]),
    )
    for name in names[:6]:
        slot = (failed.stage, name)
        if slot in failed.parameters:
            call = call.set(slot, failed.guess(slot))
        else:
            call = call.with_parameter(
                failed.stage, Parameter(name, "keyword"), failed.guess_for(name)
            )
    yield call
    call = failed.call
    for name in names[:6]:
        call = call.with_parameter(
            failed.stage, Parameter(name, "positional"), failed.guess_for(name)
        )
    yield call


def add_keyword(failed: FailedTry) -> Iterator[Program]:
    """Answers "KeyError: 'num_classes'", "`depth` must be given", from behind `**kwargs`."""
    asked = r"^KeyError: '(\w+)'$|[`'](\w+)[`'] must be (?:given|specified|provided|set)"
    named = re.search(asked, failed.message)
    if named and failed.call.steps[failed.stage].signature.takes_any_keyword:
        name = named[1] or named[2]
        if name.isidentifier() and (failed.stage, name) not in failed.parameters:
            parameter = Parameter(name, "keyword")
            yield failed.call.with_parameter(failed.stage, parameter, failed.guess_for(name))


def drop_unexpected(failed: FailedTry) -> Iterator[Program]:
    """Answers "unexpected keyword argument 'p'", "takes 2 arguments but 3 were given"."""
    if named := re.search(
        r"(?:unexpected keyword|multiple values for) argument '(\w+)'", failed.message
    ):
        yield from (failed.call.unset(slot) for slot in failed.suspects if slot[1] == named[1])
    elif failed.says(r"takes (no|\w+ )[\w ]*arguments?|too many (positional )?arguments"):
        last = [slot for slot in failed.call.slots() if slot[0] == failed.stage][-1:]
        yield from map(failed.call.unset, last)


def pass_by_name(failed: FailedTry) -> Iterator[Program]:
    """Answers "this constructor doesn't support positional args"."""
    if failed.says(r"(n't|not) (support|accept|take) positional|only (takes|accepts) keyword"):
        step = failed.call.steps[failed.stage]
        named = tuple(
            replace(p, kind="keyword") if p.name.isidentifier() else p
            for p in step.signature.parameters
        )
        signature = replace(step.signature, parameters=named)
        yield failed.call.with_step(failed.stage, replace(step, signature=signature))


def give_named_option(failed: FailedTry) -> Iterator[Program]:
    """Answers "At least one of 'min' or 'max' must not be None" with an optional parameter."""
    about_none = failed.says(r"none|specif|provid|requir|must be (set|given|passed)")
    named = [slot for slot in failed.omitted if failed.names(slot)]
    unset = [slot for slot in failed.omitted if failed.parameters[slot].default is None]
    for slot in (named or unset * about_none)[:4]:
        default = failed.parameters[slot].default
        for value in itertools.islice(failed.guesses(slot), 2):
            if value is not default:
                yield failed.call.set(slot, value)
    if about_none and len(named or unset) > 1:
        yield failed.call.set_all({slot: failed.guess(slot) for slot in (named or unset)[:4]})
