"""The properties that `--only`, `--property` and `--against` can name."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.probe.properties.own import Written
from everycall.analyzer.checks.probe.properties.tasks import EAGER, PROPERTIES, Rule
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, user_path
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.workers.session import Settings

NAMES = (*PROPERTIES, EAGER)


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Settings):
    samples: bool = True
    only: Sequence[str] = ()
    properties: Sequence[str] = ()
    against: Sequence[str] = ()
    all: bool = False
    hints: Path | None = None
    baseline: Path | None = None
    update_baseline: bool = False


def choose_rules(settings: AuditSettings) -> list[Rule]:
    """All that are built in, unless any property at all is named."""
    listed = (name.strip().lower() for names in settings.only for name in names.split(","))
    rules = [_built_in(name) for name in listed if name]
    rules += map(_own, settings.properties)
    rules += map(_reference, settings.against)
    return list(dict.fromkeys(rules)) or list(map(Rule, NAMES))


def suits(rule: Rule, framework: str | None) -> bool:
    adapter = BY_NAME.get(framework or "", Framework())
    return rule.name not in PROPERTIES or PROPERTIES[rule.name].suits(adapter)


def _built_in(name: str) -> Rule:
    if name in NAMES:
        return Rule(name)
    close = "".join(f" (did you mean {x}?)" for x in difflib.get_close_matches(name, NAMES, n=1))
    raise InputError(f"There is no property {name}{close}. Choose from {', '.join(NAMES)}.")


def _own(text: str) -> Rule:
    place, _, function = text.rpartition(":")
    if not place.endswith(".py") or not function.isidentifier():
        raise InputError(f"--property takes FILE.py:FUNCTION, and {text} is not that.")
    file = user_path(place)
    return Rule(f"{file.name}:{function}", Written(function, read_text(file).strip()))


def _reference(name: str) -> Rule:
    if not re.fullmatch(r"[^\W\d]\w*(\.[^\W\d]\w*)*", name):
        raise InputError(f"--against takes a name such as scipy.special, and {name} is not one.")
    return Rule(f"against:{name}", reference=name)
