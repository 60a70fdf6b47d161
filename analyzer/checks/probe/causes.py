"""Reduces an error to the few words that it shares with others of its kind."""

import re

_MIN_WORDS, _MAX_WORDS = 3, 24
_MAX_DETAIL = 1200

# Compilers wrap the real error in one of their own, behind a stack or a preamble.
_WRAPPER = re.compile(r"in user code:|Graph execution error:|backend='\w+' raised:|Exception enc")
_INNER = re.compile(r"^\s*(?:\x1b\[\d*m)?(\w+(?:Error|Exception|Unsupported)): ", re.MULTILINE)
# These open with a line that all their errors share, and a command line or a graph's node.
_BURIED = re.compile(
    r"(?s)\A[^\n]*(?:C\+\+ compile error|making fake tensor call)\n"
    r".*?(?:\d: error: |: got \w+\(['\"])"
)
_NOISE = re.compile(r"\x1b\[\d*m|\{\{function_node [^}]*\}\} ?|[^\s'\"]*/everycall-\w+/worker-\w+/")
_ADVICE = re.compile(r"^Consider .*?\. (?=[A-Z])")
_CODE = re.compile(r"^\[ONNXRuntimeError\] : \d+ : \w+ : (Load model from .*? failed:)?")
# Two operators that a backend lacks are two causes, though their errors begin alike.
_OPERATOR = re.compile(
    r"No registered '(\w+)' OpKernel|implementation for (\w+)\(|of operator \((\w+)\)"
    r"|(?:op='|target: (?=aten|prims)|Optype \(|op_type:)([\w.]+)|found for operations: ([\w:.]+)"
)
# C++ says where it has failed, perhaps several times over, before it says what has.
_PLACE = re.compile(
    r"""(?m)^(?P<what>[^\n]*?(?:(?:failed|FAILED) at|Exception from))"""
    r""" "?\S*?(?P<file>[\w.+-]+)"?:\d+"""
    r"[:,.]?( please report a bug to \w+\.)?"
)
_BRACKETED = re.compile(
    r"""\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|(?<!\w)(['"])[^'"]*[\d/][^'"]*\1"""
)
_PARTICULAR = re.compile(r"\d(?![dD]\b)|[(\[{<=>\0]")


def innermost(error: BaseException) -> BaseException:
    """What an exporter or a compiler has wrapped in errors of its own."""
    while (cause := error.__cause__) and "Trace" not in type(cause).__name__ and str(cause):
        error = cause
    return error


def explain(error: BaseException) -> tuple[str, str]:
    """An error's cause, and its text from the line that matters."""
    try:
        text = _NOISE.sub("", str(error)).strip()
    except Exception:
        text = ""
    kind = type(error).__name__
    while _WRAPPER.match(text) and (inner := _INNER.search(text)):
        kind, text = inner[1], text[inner.end() :].strip()
    text = _BURIED.sub("", text)
    cause = ": ".join(filter(None, (kind, _gist(_message(_CODE.sub("", text))))))
    if (named := _OPERATOR.search(text)) and (operator := named[named.lastindex or 0]) not in cause:
        cause += f" ({operator})"
    detail = ": ".join(filter(None, (kind, text[:_MAX_DETAIL])))
    return _encodable(cause), _encodable(detail)


def _message(text: str) -> str:
    """The first line that says something, and does not only lead up to the next."""
    *_, place = None, *_PLACE.finditer(text)
    lines = _ADVICE.sub("", text[place.end() if place else 0 :]).splitlines()
    lines = [line.strip(" -\t") for line in lines if line.strip()]
    told = [line for line in lines if not line.endswith(":")]
    if place and not told:
        return f"{place['what'].rpartition(' ')[0]} in {place['file']}"
    return next(iter(told if place else lines), "")


def _gist(line: str) -> str:
    """Its first clause, with dots for the values at hand."""
    line = line[:_MAX_DETAIL]
    while line != (line := _BRACKETED.sub("\0", line)):
        pass
    words: list[str] = []
    for at, word in enumerate(every := line.split(), 1):
        if len(words) == _MAX_WORDS:
            return " ".join([*words, "..."])
        if not _PARTICULAR.search(word):
            words.append(word)
        elif words[-1:] != ["..."]:
            words.append("...")
        ends_clause = word[-1] in ",:;" and min(len(words), len(every) - at) >= _MIN_WORDS
        if word.endswith((".", "!", "?")) or ends_clause:
            break
    return re.sub(r"(?<!\.)[.,:;!?]$", "", " ".join(words))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
