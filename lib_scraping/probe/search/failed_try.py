"""What a failed try gives away: how far it got, which check failed, and who is to blame."""

from __future__ import annotations

import re
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from types import TracebackType

from everycall.lib_scraping.calls import execute
from everycall.lib_scraping.calls.edits import Edit
from everycall.lib_scraping.calls.names import attribute_of
from everycall.lib_scraping.calls.program import RECEIVER, Program, Slot
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Tensor, Value, tensors_of
from everycall.lib_scraping.probe.run import runner
from everycall.lib_scraping.probe.search.abstraction import changeable
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.source_lines import statement_at

_APPENDIX = r"\n+(?:Call a|A)rguments received|; NodeDef|\nInvoked with"
_SPELLED = {"two": "2", "three": "3", "four": "4"}
_NUMBER = re.compile(r"(?<![A-Za-wyz_#.\d])\d{1,4}(?![\d.]\d|[_\d])")


Position = tuple[int, ...]


def position_of(outcome: runner.Outcome) -> Position:
    """Where a try failed. A greater position is further along in the code."""
    if not outcome.error:
        return (len(outcome.call.steps),)
    if outcome.unevaluated:
        return (outcome.stage, -1)
    return (outcome.stage, *(frame.tb_lasti for frame in _frames_of(outcome.error)[:12]))


def _frames_of(error: BaseException | None) -> list[TracebackType]:
    """The library's frames, from the target inwards."""
    found, link = [], error.__traceback__ if error else None
    while link:
        if link.tb_frame.f_code.co_filename not in (runner.__file__, execute.__file__):
            found.append(link)
        link = link.tb_next
    return found


class FailedTry:
    def __init__(self, outcome: runner.Outcome, message: str, guesser: Guesser) -> None:
        self.guesser, self.framework = guesser, guesser.framework
        # Frameworks append every argument to the message, which would accuse them all.
        self.message = re.split(_APPENDIX, message)[0][:900]
        self.lower = self.message.lower()
        # A lazy result fails once every step has run.
        self.stage, self.given = min(outcome.stage, len(outcome.call.steps) - 1), outcome.given
        self.unevaluated = outcome.unevaluated
        self.position = position_of(outcome)
        self.compared: list[int] = []
        """The integers that the failing check reads, such as `self.d_model`."""
        self.parameters = outcome.call.parameters()
        self.call = outcome.call.set_all(
            {
                slot: changeable(outcome.call[slot], live)
                for slot, live in outcome.given.items()
                # A `Variable` is a tensor, but a plain tensor lacks its methods.
                if slot[1] != RECEIVER or self.parameters[slot].type.kind != "instance"
            }
        )
        self.choices: list[str] = []
        """The strings in the tables and lists that it reads."""
        frames = _frames_of(outcome.error)
        near = [*reversed(frames[-3:]), *reversed(frames[:-3][:3])]
        checks = [statement_at(frame) for frame in near]
        self.check = "\n".join(checks)
        """The source of the failing statements and of their conditions, the innermost first."""
        self._blame = self._blame_in_message()
        for distance, (frame, check) in enumerate(zip(near, checks, strict=True)):
            self._blame_in_frame(frame, check, weight=3 if distance < 3 else 2)
        if outcome.unevaluated:
            self._blame[outcome.unevaluated] += 20
        self.given_types = {slot: type(live).__name__ for slot, live in self.given.items()}
        self.given = {}
        if outcome.error:
            traceback.clear_frames(outcome.error.__traceback__)

    @cached_property
    def suspects(self) -> list[Slot]:
        """Every argument of the steps that ran, the likeliest culprit first."""
        reached = [slot for slot in self.call.slots() if slot[0] <= self.stage]
        return sorted(reached, key=lambda slot: -self._blame[slot])

    @cached_property
    def accused(self) -> list[Slot]:
        """The suspects that something points at, or all of them if nothing does."""
        return [slot for slot in self.suspects if self._blame[slot]] or self.suspects

    @cached_property
    def omitted(self) -> list[Slot]:
        """The optional parameters that were left out, those that the error names first."""
        left_out = [s for s in self.parameters if s not in self.call and s[0] <= self.stage]
        useful = [s for s in left_out if not re.fullmatch(r"out|name|_\w*|device", s[1])]
        return sorted(useful, key=lambda slot: -self._blame[slot])

    def accuse_what_differs_from(self, earlier: Program) -> None:
        """A change that altered only the numbers in an error touched what the error is about."""
        for slot in self.call.slots():
            if slot[0] < len(earlier.steps) and repr(earlier[slot]) != repr(self.call[slot]):
                self._blame[slot] += 2

    def names(self, slot: Slot) -> bool:
        return self._blame[slot] > 0

    def tensors(self, limit: int = 4) -> list[tuple[Slot, Tensor]]:
        """The suspects that hold tensors, each with its first."""
        found = ((slot, tensors_of(self.call[slot])) for slot in self.suspects)
        return [(slot, tensors[0]) for slot, tensors in found if tensors][:limit]

    def edited(self, edit: Edit, *slots: Slot) -> Program:
        """The call with an edit to some arguments, or else to all."""
        return edit(self.call, slots or None)

    def guesses(self, slot: Slot) -> Iterator[Value]:
        return self._guesser_at(slot[0]).values(self.parameters[slot])

    def guess(self, slot: Slot) -> Value:
        """The first guess. A receiver may have none, and then stays as it is."""
        return next(self.guesses(slot), self.call[slot])

    def guess_for(self, name: str) -> Value:
        """A value for something that only an error names, such as a key of a dict."""
        return next(self._guesser_at(self.stage).values(Parameter(name)))

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.lower) is not None

    @cached_property
    def spelled(self) -> str:
        """The message with its small numbers in digits."""
        return re.sub(r"\b(two|three|four)\b", lambda word: _SPELLED[word[0]], self.message)

    @cached_property
    def numbers(self) -> list[int]:
        return [int(number) for number in _NUMBER.findall(self.spelled)]

    def _guesser_at(self, position: int) -> Guesser:
        return replace(self.guesser, builds_layer=False) if position else self.guesser

    def _blame_in_message(self) -> Counter[Slot]:
        blame: Counter[Slot] = Counter()
        text = self.message.partition(": ")[2]
        words = re.findall(r"\w+", text.lower())
        quoted = re.findall(r"(?<=['\"`])\w+(?=['\"`])", text.lower())
        compact = re.sub(r"\s", "", text).replace("[", "(").replace("]", ")").replace(",)", ")")
        for slot in self.parameters:
            name = slot[1].lower()
            aliases = {name, "self"} if name == "input" else {name}
            if name in quoted:
                blame[slot] += 6
            elif aliases & {*words} and name != "a":
                blame[slot] += 2 if name in ("input", "shape", "size", "dim", "value") else 4
            elif "_" in name and any(w.endswith(name[name.rindex("_") :]) for w in words):
                blame[slot] += 2  # `w_ih` is called `weight_ih` in the message
            if slot in self.given and f"'{type(self.given[slot]).__name__}'" in text:
                blame[slot] += 2
            for tensor in tensors_of(self.call[slot])[:1]:
                blame[slot] += f"({','.join(map(str, tensor.shape))})" in compact
        if position := re.search(r"(?:position |argument #)(\d)|input #?(\d) ?\((?:0|zero)-", text):
            written = [name for name, _, _ in self.call.steps[self.stage].written()]
            at = int(position[2]) if position[2] else int(position[1]) - 1
            blame.update((self.stage, name) for name in written[at:][:1])
        return blame

    def _blame_in_frame(self, frame: TracebackType, check: str, weight: int) -> None:
        """Blame the arguments that the failing check reads, under whatever name it has for them."""
        words = set(re.findall(r"[A-Za-z_]\w*", check))
        local_names = frame.tb_frame.f_locals
        local_names = local_names if isinstance(local_names, Mapping) else {}  # as `exec` allows
        read = [local_names[word] for word in words if word in local_names]
        fields = attribute_of(local_names.get("self"), "__dict__")
        fields = fields if isinstance(fields, dict) else {}
        known = (fields.get(word) for word in re.findall(r"self\.(\w+)", check))
        self.compared += [value for value in known if type(value) is int and 0 < value < 5000]
        for word in sorted(words):
            table = local_names.get(word, fields.get(word, frame.tb_frame.f_globals.get(word)))
            if isinstance(table, (dict, list, tuple, set, frozenset)) and len(table) < 1000:
                self.choices += sorted(filter(_is_word, table))[:4]
        for slot in self.parameters:
            live = self.given.get(slot)
            is_shared = live is None or isinstance(live, (int, str))  # Python keeps one of each
            is_read = not is_shared and any(live is value for value in read)
            if is_read or (slot[1] in words and (slot[1] in local_names or "self" in words)):
                self._blame[slot] += weight + is_read


def _is_word(item: object) -> bool:
    return type(item) is str and len(item) < 40
