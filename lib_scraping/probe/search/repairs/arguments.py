"""Rules about which arguments are passed at all."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from lib_scraping.probe.drafts import Draft
from lib_scraping.probe.search.clues import Clue
from lib_scraping.probe.signatures.model import Parameter
from lib_scraping.probe.values import Code


def go_offline(clue: Clue) -> Iterator[Draft]:
    """Answers "the sandbox refused urllib.Request": switch off whatever asks for a download."""
    if clue.says("sandbox refused|urlerror|no such file"):
        switches = {
            slot: False if re.search("pretrain|download", slot[1]) else None
            for slot in clue.parameters
            if re.search("pretrain|download|weights|checkpoint|ckpt", slot[1])
        }
        yield clue.draft.set_all(switches)


def keep_setting(clue: Clue) -> Iterator[Draft]:
    """Answers "it changes lib.get_mode()": a setter may be given what is already set."""
    if getter := re.fullmatch(r"it changes ([\w.]+\(\))", clue.message):
        yield from (clue.draft.set(slot, Code(getter[1])) for slot in list(clue.parameters)[:1])


def add_missing(clue: Clue) -> Iterator[Draft]:
    """Answers "f() missing 1 required positional argument: 'x'", from behind `*args`."""
    if not clue.says(r"missing .{0,30}argument|required (keyword )?argument"):
        return
    draft, names = (
        clue.draft,
        re.findall(r"['\"`](\w+)['\"`]", clue.message.rpartition("missing")[2]),
    )
    for name in names[:6]:
        slot = (clue.stage, name)
        if slot in clue.parameters:
            draft = draft.set(slot, next(clue.guesses(slot)))
        else:
            draft = draft.with_parameter(
                clue.stage, Parameter(name, "keyword"), clue.guess_for(name)
            )
    yield draft
    draft = clue.draft
    for name in names[:6]:
        draft = draft.with_parameter(
            clue.stage, Parameter(name, "positional"), clue.guess_for(name)
        )
    yield draft


def add_keyword(clue: Clue) -> Iterator[Draft]:
    """Answers "KeyError: 'num_classes'", "`depth` must be given", from behind `**kwargs`."""
    asked = r"^KeyError: '(\w+)'$|[`'](\w+)[`'] must be (?:given|specified|provided|set)"
    named = re.search(asked, clue.message)
    if named and clue.draft.steps[clue.stage].signature.takes_any_keyword:
        name = named[1] or named[2]
        if name.isidentifier() and (clue.stage, name) not in clue.parameters:
            parameter = Parameter(name, "keyword")
            yield clue.draft.with_parameter(clue.stage, parameter, clue.guess_for(name))


def drop_unexpected(clue: Clue) -> Iterator[Draft]:
    """Answers "unexpected keyword argument 'p'", "takes 2 arguments but 3 were given"."""
    if named := re.search(
        r"(?:unexpected keyword|multiple values for) argument '(\w+)'", clue.message
    ):
        yield from (clue.draft.unset(slot) for slot in clue.suspects if slot[1] == named[1])
    elif clue.says(r"takes (no|\w+ )[\w ]*arguments?|too many (positional )?arguments"):
        last = [slot for slot in clue.draft.slots() if slot[0] == clue.stage][-1:]
        yield from map(clue.draft.unset, last)


def pass_by_name(clue: Clue) -> Iterator[Draft]:
    """Answers "this constructor doesn't support positional args"."""
    if clue.says(r"(n't|not) (support|accept|take) positional|only (takes|accepts) keyword"):
        step = clue.draft.steps[clue.stage]
        named = tuple(
            replace(p, kind="keyword") if p.name.isidentifier() else p
            for p in step.signature.parameters
        )
        signature = replace(step.signature, parameters=named)
        yield clue.draft.with_step(clue.stage, replace(step, signature=signature))


def give_named_option(clue: Clue) -> Iterator[Draft]:
    """Answers "At least one of 'min' or 'max' must not be None" with an optional parameter."""
    about_none = clue.says(r"none|specif|provid|requir|must be (set|given|passed)")
    named = [slot for slot in clue.omitted if clue.names(slot)]
    unset = [slot for slot in clue.omitted if clue.parameters[slot].default is None]
    for slot in (named or unset * about_none)[:4]:
        default = clue.parameters[slot].default
        for value in itertools.islice(clue.guesses(slot), 2):
            if value is not default:
                yield clue.draft.set(slot, value)
    if about_none and len(named or unset) > 1:
        yield clue.draft.set_all({slot: next(clue.guesses(slot)) for slot in (named or unset)[:4]})
