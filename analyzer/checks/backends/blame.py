"""Names the cause of each failure, so that those of different entries can be one finding."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from everycall.analyzer.checks.backends.confirmation import Failed
from everycall.lib_scraping.calls.names import last_part

_WRONG = {
    "values": "wrong values",
    "gradient": "a wrong gradient",
    "forward mode": "forward and reverse mode disagree",
    "inputs": "inputs changed differently",
    "state": "an object changed differently",
    "does not raise": "no exception",
}
_SHARE_TO_BLAME = 0.5
_PLUMBING = re.compile("view|shape|transpos|squeeze|slice|concat|copy|clone|convert|cast", re.I)


class Blame:
    """For the failures under one backend."""

    def __init__(
        self, failures: Sequence[tuple[str, Failed]], operators: Mapping[str, Set[str]]
    ) -> None:
        """Both go by the entry's name. `operators` are those of every entry that was checked."""
        self._failing = defaultdict[object, set[str]](set)
        self._running = defaultdict[str, set[str]](set)
        for name, failed in failures:
            for operator in failed.evidence.operators:
                self._failing[operator, _symptom(failed)].add(name)
                self._running[operator].add(name)
        for name, own in operators.items():
            for operator in own:
                self._running[operator].add(name)

    def cause(self, name: str, failed: Failed) -> str:
        if failed.evidence.symptom and not failed.rewrite:
            return failed.evidence.symptom
        traits = failed.evidence.traits if failed.is_shrunk else ()
        kind = f", with {' '.join(traits)} input" * bool(traits)
        return cause_in(f"{self._operator(failed) or last_part(name)}{kind}", failed)

    def _operator(self, failed: Failed) -> str | None:
        """The only one, or the one that fails alike in several entries, and in most that run it."""
        if len(operators := failed.evidence.operators) == 1:
            return operators[0]
        likely = [
            (count**2 / len(self._running[operator]), operator)
            for operator in itertools.filterfalse(_PLUMBING.search, operators)
            if (count := len(self._failing[operator, _symptom(failed)])) > 1
            and count > _SHARE_TO_BLAME * len(self._running[operator])
        ]
        return max(likely)[1] if likely else None


def cause_in(operators: str, failed: Failed, is_program: bool = False) -> str:
    """An error or a rewrite tells a cause by itself. Else the operators do."""
    found = failed.found
    if found.outcome == "unsupported":
        return found.cause or ""
    # With several steps, the same wrong values may end up in a result or in an input.
    aspect = "values" if is_program and found.cause == "inputs" else found.cause or ""
    what = failed.evidence.symptom or _WRONG.get(aspect, f"another {aspect}")
    what = what if found.outcome == "differs" else "a hang" if found.cause == "hung" else "a crash"
    if failed.rewrite:
        return f"{what if found.cause == 'sharing' else 'a wrong result'}, from {failed.rewrite}"
    return f"{what} in {operators}"


def _symptom(failed: Failed) -> object:
    return failed.found.cause, tuple(failed.evidence.traits)
