"""Rules that fill a dict argument, such as a model's configuration, one key at a time."""

import itertools
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.values import quoted_words


def pass_a_dict(failed: FailedTry) -> Iterator[Program]:
    """Answers `data["boxes"]` failing on a tensor, whatever the framework says about that."""
    keys = list(dict.fromkeys(re.findall(r"\w\[[\"'](\w+)[\"']\]", failed.check)))[:4]
    if keys and failed.says(r"indices|index|subscript|item assignment|'str'"):
        for slot in [s for s in failed.accused if type(failed.call[s]) is not dict][:2]:
            yield failed.call.set(slot, {key: failed.guess_for(key) for key in keys})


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
