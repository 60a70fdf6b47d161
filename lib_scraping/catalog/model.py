"""What a catalog says. Nothing here reads or writes a file."""

import fnmatch
import itertools
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.identity import call_id
from everycall.lib_scraping.catalog.folded import unfold
from everycall.lib_scraping.probe.messages import Candidate, Kind
from everycall.lib_scraping.probe.run import preambles
from everycall.lib_scraping.probe.run.subjects import EntryCall

if TYPE_CHECKING:
    from everycall.lib_scraping.catalog.objects import Objects

FORMAT = 1

Status = Literal["verified", "failed", "skipped"]


class TensorInfo(Struct, frozen=True):
    shape: tuple[int | None, ...]
    dtype: str

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join('?' if n is None else str(n) for n in self.shape)}]"


class VerifiedCall(Struct, frozen=True):
    framework: str | None
    """The framework whose tensors go in and come out, or None for any other call."""
    code: str
    """Its last step, as an expression that follows `setup`."""
    imports: tuple[str, ...]
    """The modules that the reader of a `.dil` star-imports, in place of running `setup`."""
    source: str = "unknown"
    """Who proposed it: `docstring`, `signature`, `hint` and so on."""
    inputs: tuple[TensorInfo, ...] = ()
    outputs: tuple[TensorInfo, ...] = ()
    setup: tuple[str, ...] = ()
    """The statements that run first: its imports, and any earlier steps."""
    constructed_only: bool = False
    """Whether it makes an object that is there to be called, and no way to call that was found."""
    inside: str | None = None
    """What the target is called inside, such as `tf.function` or a `with` block."""
    unexported: bool = False
    """Whether star imports would not do, as when every `__all__` leaves its target out."""
    rules: tuple[str, ...] = ()
    """The rules of the search that had a hand in it."""

    @property
    def id(self) -> str:
        return call_id("\n".join([*self._earlier, self.code]), self.imports)

    @property
    def preamble(self) -> tuple[str, ...]:
        """The statements that import what it names, and set any seed."""
        if not self.setup:
            return preambles.from_star_imports(self.imports, self.code)
        return tuple(itertools.takewhile(preambles.belongs, self.setup))

    @property
    def _earlier(self) -> tuple[str, ...]:
        return self.setup[len(self.preamble) :] if self.setup else ()

    @property
    def steps(self) -> list[str]:
        """What follows the preamble: one statement for each step."""
        return [*self._earlier, *unfold(self.code)]

    @property
    def program(self) -> str:
        """Its steps as one text, which tells it from the entry's other calls."""
        return "\n".join(self.steps)

    @property
    def snippet(self) -> str:
        """A program that runs when pasted."""
        return "\n".join([*self.preamble, "", *self.steps])

    def for_probe(self, name: str, kind: str) -> EntryCall:
        """As a call of this entry."""
        is_unbound = not self.setup and kind != "method"
        target = ["from {} import {}".format(*name.rsplit(".", 1))] if is_unbound else []
        return EntryCall(name, kind, self.program, (*self.preamble, *target))

    def objects(self, device: object = None, *, seed: int = 0) -> "Objects":
        """`(function, args, kwargs)` of its last step, made anew in this process.

        This imports the library, seeds the global generators and runs the call's code, with no
        sandbox. Tensors and modules are moved to `device`, such as `"cuda"`.
        """
        from everycall.lib_scraping.catalog import objects

        return objects.make(self.preamble, self.program, device, seed)


def stored_form(candidate: Candidate) -> dict[str, object]:
    """The fields of a call that do not come from its proof."""
    *earlier, code = syntax.statements(candidate.code)
    setup = (*candidate.preamble, *earlier)
    return asdict(candidate) | {"code": code, "setup": setup}


class Sample(VerifiedCall, frozen=True, kw_only=True):
    """A further call of an entry that tries something new. Its `setup` may also set a seed."""

    name: str
    varies: tuple[str, ...] = ()
    """Labels for what it tries, such as `dtype:float16` or `option:mode`."""
    raises: str | None = None
    """The exception's class, if the library refuses this call on purpose."""

    def __str__(self) -> str:
        """Its entry and what it tries, as a test's id."""
        return "-".join([self.name, *self.varies[:3]])

    def has(self, *labels: str) -> bool:
        """Whether it has them all. A label may be a pattern, or a subject such as `dtype`."""
        own = [*self.varies, *(label.partition(":")[0] for label in self.varies)]
        return all(fnmatch.filter(own, label) for label in labels)


class Entry(Struct, frozen=True, kw_only=True):
    name: str = ""
    kind: Kind
    status: Status
    aliases: tuple[str, ...] = ()
    calls: tuple[VerifiedCall, ...] = ()
    hints: tuple[str, ...] = ()
    """The user's further calls, each a program with every name in full."""
    incidental: str | None = None
    """Why it is not part of the library's own API, if it is not."""
    reason: str | None = None
    """Why it has no call, in a few words that many entries share."""
    error: str | None = None
    """The error that `attempt` ended in."""
    attempt: str | None = None
    """The try that got furthest."""
    obstacle: str | None = None
    """The parameter that `error` seems to be about."""
    draft: str | None = None
    """A line for `--hints`, with `<obstacle>` where the user must write a value."""
    tried_with: str | None = None
    """A digest of the environment, rules and sources that found no call."""
    samples: tuple[Sample, ...] = ()
    """They are kept in a file of their own, and filled in only where they are asked for."""

    @property
    def dtypes(self) -> list[str]:
        """Those of the tensors in its calls and samples that work."""
        return list(dict.fromkeys(dtype for together in self.dtype_sets for dtype in together))

    @property
    def dtype_sets(self) -> list[tuple[str, ...]]:
        """The dtypes that work together in one call, such as an index's with a table's."""
        calls = (*self.calls, *(sample for sample in self.samples if not sample.raises))
        found = (tuple(dict.fromkeys(tensor.dtype for tensor in call.inputs)) for call in calls)
        return list(dict.fromkeys(filter(None, found)))


class Shard(Struct, frozen=True):
    index: int
    count: int
    plan: str
    """A digest of the whole division, which all shards of one run share."""

    def __str__(self) -> str:
        return f"shard {self.index} of {self.count}"


class Catalog(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    library: str
    version: str | None = None
    environment: str | None = None
    """A digest of the freeze and of all the library's code."""
    shard: Shard | None = None
    checkout: str | None = None
    """The folder that the library was imported from, as a path from the catalog's own."""
    patterns: tuple[str, ...] = ()
    """If there are any, only the callables that match one have been searched for so far."""
    made_from: str | None = None
    """A digest of all that decided it. A scrape with the same has nothing to do."""
    unimportable: dict[str, str] = {}
    """The modules that could not be imported, each with its error."""
    entries: dict[str, Entry]
    unverified: dict[str, tuple[VerifiedCall, ...]] = {}
    """The calls of earlier runs that this one could not verify. The next one tries them again."""
    seconds: dict[str, float] = {}
    """What each entry's last search took, by which shards are balanced."""

    def source(self, folder: Path) -> Path | None:
        """Its checkout's folder, if the catalog is in `folder`."""
        return (folder / self.checkout).resolve() if self.checkout else None

    @property
    def verified(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.status == "verified"]

    @property
    def own(self) -> Self:
        """Without the incidental entries. Coverage is counted on this."""
        return replace(self, entries={n: e for n, e in self.entries.items() if not e.incidental})

    @property
    def reasons(self) -> Counter[str]:
        return Counter(entry.reason for entry in self.entries.values() if entry.reason)

    @property
    def sources(self) -> Counter[str]:
        return Counter(entry.calls[0].source for entry in self.verified)

    def samples(self, *labels: str) -> list[Sample]:
        """Those of all entries that have these labels. See `Sample.has`."""
        return [
            each for entry in self.entries.values() for each in entry.samples if each.has(*labels)
        ]

    def find(self, name: str) -> Entry | None:
        """The entry with this name or alias."""
        by_alias = (entry for entry in self.entries.values() if name in entry.aliases)
        return self.entries.get(name) or next(by_alias, None)
