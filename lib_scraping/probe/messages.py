"""What a scrape and its workers say to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

Kind = Literal["function", "class", "method"]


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
    imports: tuple[str, ...]
    source: str


@dataclass(frozen=True)
class TensorType:
    shape: list[int | None]
    dtype: str


@dataclass(frozen=True)
class Proof:
    """What proving a candidate adds to it."""

    setup: list[str]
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
    must_be_run: bool = False
    siblings: Sequence[PublicCallable] = ()
    """Callables whose own calls would be instructive."""


class Rehearsal(NamedTuple):
    """What the call in an LLM's answer did. All is empty if there is no call."""

    code: str = ""
    traceback: str = ""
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
    derived: dict[str, str | None] = field(default_factory=dict)
    """What was found on the way, for other workers to use."""
