"""What a scrape and its workers say to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

Kind = Literal["function", "class", "method"]

LLM = "llm"
"""The source of a call that a language model has written."""


def kind_of(thing: object) -> Kind:
    return "class" if isinstance(thing, type) else "function"


class PublicCallable(NamedTuple):
    name: str
    kind: Kind
    aliases: tuple[str, ...] = ()


class Snippet(NamedTuple):
    """Untrusted Python code that makes a call: a hint, an example or an LLM's answer."""

    code: str
    source: str
    may_repair: bool


@dataclass(frozen=True)
class Candidate:
    """A call as a catalog would hold it, not yet proved."""

    code: str
    """Its steps, and its last expression."""
    preamble: tuple[str, ...]
    imports: tuple[str, ...]
    source: str = ""
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class TensorType:
    shape: list[int | None]
    dtype: str


@dataclass(frozen=True)
class Proof:
    """What proving a candidate adds to it."""

    framework: str | None
    inputs: list[TensorType]
    outputs: list[TensorType]
    constructed_only: bool
    inside: str | None = None
    unexported: bool = False


class Failure(NamedTuple):
    """A tuple, so that in JSON it differs from the dataclass that comes in its place."""

    reason: str
    error: str = ""
    attempt: str = ""
    obstacle: str = ""
    draft: str = ""


class Description(NamedTuple):
    """What an LLM is told of a callable."""

    signature: str = ""
    doc: str = ""
    source: str = ""
    constructors: str = ""
    """The signatures of the classes whose objects it needs."""
    methods: str = ""
    """The signatures of its class's other methods."""
    versions: str = ""
    must_be_run: bool = False
    to_implement: Sequence[str] = ()
    """Its class's abstract methods."""
    is_hollow: bool = False
    """Whether it has no code to run: a protocol, or a method that is there to be overridden."""
    needs_object: bool = False
    siblings: Sequence[PublicCallable] = ()
    """Callables whose own calls would be instructive."""


class Rehearsal(NamedTuple):
    """What an LLM's answer did."""

    code: str = ""
    """The answer as it was run, with every name in full."""
    candidate: Candidate | None = None
    """If it works."""
    traceback: str = ""
    raiser: str = ""
    """The source of the helper that raised."""
    is_idle: bool = False
    """Whether its result is there to be called."""
    forward: str | None = None
    """The source of its result's forward pass, if that is a model."""


Found = TypeVar("Found", Candidate, Proof)


@dataclass
class Reply(Generic[Found]):
    result: Found | Failure
    fatal: str = ""
    """The try that cost the worker, if one did."""
    is_spent: bool = False
    """Whether the worker must be replaced."""
    has_imported: bool = False
    """Whether a new worker would have many modules to import again."""
    derived: dict[str, list[str]] = field(default_factory=dict)
    """What was found on the way, for other workers to use."""
