"""What is known about a worker once its trace is read. Times are in microseconds."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

Json = dict[str, Any]
Phase = Literal["data", "forward", "loss", "backward", "optimizer", "other"]
PHASES: tuple[Phase, ...] = ("data", "forward", "loss", "backward", "optimizer")

HOST_BACKENDS = ("gloo:", "mpi:")
"""These move data in the operator itself. The others only launch kernels."""


class Span(NamedTuple):
    """A stretch of time, counted from the start of its step."""

    start: float
    end: float


class ComputeBlock(Struct, array_like=True, gc=False):
    """A piece of computation: a layer, an operator, or a few neighbours taken together."""

    name: str
    phase: Phase
    host: Span
    device: Span | None
    """From the start of the first kernel that it launched to the end of the last."""
    device_us: float
    host_us: float
    """The time of its operators, without the pauses between them."""
    critical_us: float = 0.0
    """How long the critical path stays in it."""


class Collective(Struct, array_like=True, gc=False):
    """One exchange between ranks, such as `nccl:all_reduce`."""

    name: str
    host: Span
    host_us: float
    device: Span | None
    device_us: float
    kernels: int
    bytes: int | None
    """The size of this rank's input, if the trace says."""
    hidden_us: float
    launched_by: int | None
    """An index into its step's `blocks`."""
    bare: bool
    """Seen only as a kernel, as under CUDA graphs: no operator stands for it on the host."""
    group: str
    """Tells its process group from the others, if the trace says which it is."""
    exposed: list[Span]
    """When it ran and nothing computed."""
    critical_us: float = 0.0
    """How long it was exposed, less what an earlier collective was exposed for as well."""

    @property
    def operation(self) -> str:
        """Its name without the backend or the peers, such as `all_reduce`."""
        return self.name.partition(":")[2].partition(" ")[0].strip("_")

    @property
    def duration_us(self) -> float:
        return self.device_us if self.kernels else self.host_us

    @property
    def clock(self) -> Literal["device", "host", "enqueue"]:
        """What `duration_us` measures. Without its kernels, NCCL shows only the request."""
        if self.kernels:
            return "device"
        return "host" if self.name.startswith(HOST_BACKENDS) else "enqueue"


class Stretch(Struct, array_like=True, gc=False):
    """A part of a step that the host spends in one phase, and the critical path during it."""

    phase: Phase
    span: Span
    computation_us: float
    communication_us: float
    waiting_us: float
    own_us: float
    """What the rank would need for this part if it had no peers."""


class TreeNode(Struct, gc=False):
    """A node of an operator tree: all calls of one name from one parent."""

    name: str
    calls: int
    host_us: float
    self_us: float
    device_us: float
    children: "list[TreeNode]"
    collectives_us: float = 0.0
    """The part of `device_us` that is collectives' kernels, which mostly wait or move data."""


class TraceStep(Struct):
    name: str
    start_us: float
    """On its own machine's clock."""
    duration_us: float
    stretches: list[Stretch]
    """End to end, they make up the step."""
    blocks: list[ComputeBlock]
    """In the order in which the host began them."""
    collectives: list[Collective]
    communication_us: float
    """How long at least one collective was under way."""
    hidden_us: float
    """The part of `communication_us` during which computation ran too."""
    threads: list[TreeNode]
    """An operator tree for each thread."""
    complete: bool
    """False in a file that is cut short. Any step may then lack events, as kernels come last."""

    @property
    def exposed_us(self) -> float:
        return self.communication_us - self.hidden_us

    @property
    def device_lag_us(self) -> float:
        """How long the device still worked on this step after the host had finished it."""
        spans = [each.device for each in self.blocks] + [each.device for each in self.collectives]
        return max([self.duration_us, *(span.end for span in spans if span)]) - self.duration_us

    def phases_us(self) -> dict[Phase, float]:
        """The host's time in each phase, pauses and waits included."""
        totals = dict.fromkeys(PHASES, 0.0)
        for stretch in self.stretches:
            if stretch.phase in totals:
                totals[stretch.phase] += stretch.span.end - stretch.span.start
        return totals

    def phases_device_us(self) -> dict[Phase, float]:
        """The summed time of the kernels and copies that each phase launched, collectives apart."""
        totals = dict.fromkeys(PHASES, 0.0)
        for block in self.blocks:
            if block.phase in totals:
                totals[block.phase] += block.device_us
        return totals


class Profile(Struct):
    """One trace file, or all of a worker's."""

    steps: list[TraceStep]
    rank: int | None
    marked: bool
    """Whether the steps are the trace's own. Otherwise they are cut after each optimizer step."""
    warnings: list[str]
    world_size: int | None = None
    machine: str | None = None


class UnreadFile(Struct, frozen=True):
    """A file that could not be read."""

    file: str
    error: str


class Log(Struct):
    """Everything under a log folder."""

    runs: dict[str, dict[str, Profile]]
    """By run, then by worker."""
    problems: list[UnreadFile]
