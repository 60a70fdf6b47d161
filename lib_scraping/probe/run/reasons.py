"""Why a callable has no call, in words that many entries share."""

import re

from everycall.lib_scraping.probe.run.runner import RefusedError, describe_error
from everycall.lib_scraping.probe.sandbox import audit

ABSTRACT = "abstract"
NO_ARGUMENTS = "no arguments found"
NO_RECEIVER = "no object to call it on"
STATE = "changes global state"
UNREADABLE = "could not be inspected"
SHARED_VALUE = "arguments must share a value"

NOT_SHARED = (
    r"must be the same (object|instance|graph)|(same|wrong|different) graph|not in (the )?graph"
    r"|belong to|not (a )?(member|part|an element) of|have been used in the graph"
)
_DEVICE = r"\b(cuda|cudnn|miopen|nccl|rocm|nvidia|gpus?|tpus?|xpu|mps|mtia)\b"
# Errors that other arguments will not mend.
_FINAL = {
    "removed": r"\b(was|been|is now|is) removed|no longer (supported|available|used)",
    "needs a GPU": r"not (been )?(compiled|built|linked) with|accelerator|config=cuda"
    rf"|{_DEVICE}.{{0,40}}\b(enabled|available|support|only|required|found|backend)"
    rf"|\b(no|requires?|needs?|only|without|find|found|expected(?! one of))\b.{{0,30}}{_DEVICE}"
    r"|(could not find device for node|no opkernel was registered)(?!.*device='cpu')"
    r"|detected unsupported operations"
    r"|from the 'cpu' backend(?!.*(sparse|quantized|mkldnn|nestedtensor)\w*cpu)",
    "needs another package": r"^(ModuleNotFound|\w*Import)Error|pip install|is not installed",
    "needs a process group": r"process group|init_process_group|rpc has not been|unbound axis name",
    "needs graph mode": r"(not (supported|compatible)|n't work).{0,30}eager|not support eager"
    r"|null session state",
    "needs an enclosing block": r"requires a (context|location) but|no default insertion point"
    r"|evaluation rule for \S+ not implemented|can only be (used|called) (in|inside|within)\b",
    audit.NETWORK: r"URLError|ConnectionError|name resolution",
    ABSTRACT: r"\babstract\b|^NotImplementedError: ?$|cannot be instantiated|no constructor defined"
    r"|cannot create '.*' instances|(sub|derived )class(es)?\b.{0,30}(implement|override)"
    r"|(implement|overrid)\w*.{0,30}(sub|derived |child )class|missing the required .forward"
    r"|^NotImplementedError: you must (either )?(implement|override)|: must override$",
}
_OTHERS = {
    "needs a live resource": r"resource using the wrong type",
    "out of memory": r"^MemoryError|can't allocate|unable to allocate|resource_?exhausted",
    "exited": r"^(SystemExit|KeyboardInterrupt)",
    "needs a file": r"^FileNotFoundError|no such file|file.{0,40} (does not exist|not found)"
    r"|not an existing file|any matching files",
    "reads outside its folder": r"permission denied",
    SHARED_VALUE: NOT_SHARED,
}


def reason_for(error: BaseException) -> str:
    if isinstance(error, RefusedError):
        return error.reason
    message = describe_error(error)
    matches = (r for r, p in {**_FINAL, **_OTHERS}.items() if re.search(p, message, re.I | re.S))
    return next(matches, NO_ARGUMENTS)


def is_final(reason: str) -> bool:
    return reason in _FINAL or reason in (audit.PROCESSES, audit.FILES, "exited")
