"""Rules about which arguments are passed at all."""

import itertools
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import tensors_of
from everycall.lib_scraping.probe.search.failed_try import FailedTry


def go_offline(failed: FailedTry) -> Iterator[Program]:
    """Answers "the sandbox refused urllib.Request": switch off whatever asks for a download."""
    switches = {
        slot: False if type(parameter.default) is bool else None
        for slot, parameter in failed.parameters.items()
        if re.search("pretrain|download|weights|checkpoint|ckpt", slot[1])
    }
    yield failed.call.set_all(switches)
    # An object that is left out may default to a trained model.
    models = (slot for slot in failed.omitted if failed.parameters[slot].type.admits("instance"))
    yield failed.call.set_all({slot: failed.guess(slot) for slot in models})


def try_other_options(failed: FailedTry) -> Iterator[Program]:
    """Leave out the likeliest optional suspects, or give the plain ones their next guess."""
    optional = [slot for slot in failed.suspects if not failed.parameters[slot].required]
    yield from map(failed.call.unset, optional[:2])
    for slot in [slot for slot in failed.suspects if not tensors_of(failed.call[slot])][:2]:
        yield from (failed.call.set(slot, v) for v in itertools.islice(failed.guesses(slot), 2))


def replace_broken(failed: FailedTry) -> Iterator[Program]:
    """Answers an error in an argument's own code, as when an example is older than the library."""
    if (slot := failed.unevaluated) and slot in failed.parameters:
        guessed, left_out = failed.call.set(slot, failed.guess(slot)), failed.call.unset(slot)
        yield from (guessed, left_out) if failed.parameters[slot].required else (left_out, guessed)


def add_missing(failed: FailedTry) -> Iterator[Program]:
    """Answers "missing 1 required argument: 'x'" from behind `*args`, and "KeyError: 'depth'"."""
    is_open = failed.call.steps[failed.stage].signature.takes_any_keyword
    asked = r"missing .{0,30}argument|required (keyword )?argument"
    if not failed.says(asked + "|^keyerror|must be (given|specified|provided)" * is_open):
        return
    names = re.findall(r"['\"`]([^\W\d]\w*)['\"`]", failed.message.rpartition("missing")[2])[:6]
    by_name = by_position = failed.call
    for name in names:
        stage, value = failed.stage, failed.guess_for(name)
        by_position = by_position.with_parameter(stage, Parameter(name, "positional"), value)
        if (stage, name) in failed.parameters:
            by_name = by_name.set((stage, name), failed.guess((stage, name)))
        else:
            by_name = by_name.with_parameter(stage, Parameter(name, "keyword"), value)
    yield from (by_name, by_position)


def drop_unexpected(failed: FailedTry) -> Iterator[Program]:
    """Answers "unexpected keyword argument 'p'", "takes 2 arguments but 3 were given"."""
    if named := re.search(
        r"(?:unexpected keyword|multiple values for) argument '(\w+)'", failed.message
    ):
        yield from (failed.call.unset(slot) for slot in failed.suspects if slot[1] == named[1])
    elif failed.says(r"takes (no|\w+ )[\w ]*arguments?|too many (positional )?arguments"):
        last = [slot for slot in failed.call.slots() if slot[0] == failed.stage][-1:]
        yield from map(failed.call.unset, last)


def run_for_evaluation(failed: FailedTry) -> Iterator[Program]:
    """Answers a module's complaint about training."""
    method, is_called = failed.framework.module_evaluation, failed.call.steps[-1].callee == ""
    if method and is_called and failed.stage == 1 and failed.says(r"\btrain(ing)?\b"):
        yield edits.with_step(failed.call, 1, method)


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
