"""What a model is told."""

from collections.abc import Sequence

from everycall.lib_scraping.probe.messages import Description

RULES = """\
You write one small, runnable example call for a Python API.
Answer with one Python code block, and nothing else.
- Import what you use, and end with the call.
- Use small tensors on the CPU, and values that pass every check in the source.
- Your code runs as it is written. Earlier steps, functions, classes, loops and `with` are fine.
- Use real objects. Do not mock or patch anything, and change no global setting.
- Use no files, no network and no pretrained weights."""

_DOC_LENGTH, _SOURCE_LENGTH, _ERROR_LENGTH = 2500, 4000, 2000


def opening(
    name: str,
    kind: str,
    framework: str | None,
    about: Description,
    sibling_calls: Sequence[str],
    failed: str,
) -> str:
    """`framework` is given where the library takes the tensors of several. See `failure`."""
    task = f"Write a call of the {kind} `{name}`."
    if framework:
        task += f" If it takes {framework}'s tensors, use those."
    if about.must_be_run:
        task += " It is a model: construct it, then call it on an input."
    if about.to_implement and (about.needs_object or kind == "class"):
        task += (
            " The class is abstract. If no subclass fits, write a short one that implements "
            f"{', '.join(about.to_implement)}, and use what it inherits."
        )
    elif about.needs_object:
        task += " Call it on an object whose class does not override it."
    sections = {
        "Versions:": about.versions,
        "Signature:": _block(about.signature, _DOC_LENGTH),
        "Documentation:": _trimmed(about.doc, _DOC_LENGTH),
        "Source:": _block(about.source, _SOURCE_LENGTH),
        "Constructors of the classes that it needs:": _block(about.constructors, _DOC_LENGTH),
        "The class's other methods:": _block(about.methods, _DOC_LENGTH),
        "Calls of related APIs that work:": _block("\n\n".join(sibling_calls), _DOC_LENGTH),
        "A call that failed:": failed,
    }
    return "\n\n".join([task, *(f"{title}\n{text}" for title, text in sections.items() if text)])


def correction(name: str, code: str, error: str, raiser: str) -> str:
    return (
        f"That failed:\n{failure(code, error, raiser)}\n\n"
        f"Write a different call of `{name}`, in one Python code block that ends with the call."
    )


def failure(code: str, error: str, raiser: str) -> str:
    """`raiser` is the source of the helper that the error comes from."""
    helper = raiser and f"That was raised in:\n{_block(raiser, _DOC_LENGTH)}"
    parts = (_block(code, _ERROR_LENGTH), _trimmed(error, _ERROR_LENGTH), helper)
    return "\n".join(filter(None, parts))


def as_model(code: str) -> str:
    """A program that leaves its result in the variable `model`."""
    earlier, newline, last = code.rpartition("\n")
    return f"{earlier}{newline}model = {last}"


def model_input(name: str, code: str, forward: str) -> str:
    return (
        f"That call of `{name}` gives a model:\n{_block(as_model(code), _ERROR_LENGTH)}\n"
        f"It computes with:\n{_block(forward, _SOURCE_LENGTH)}\n\n"
        "What input does it take? Write the code that calls `model` on a small one."
    )


def unreached_lines(name: str, call: str, source: str) -> str:
    return (
        f"This call of `{name}` works:\n{_block(call, _DOC_LENGTH)}\n\n"
        f"No call so far runs the lines marked NOT REACHED:\n{_block(source, _SOURCE_LENGTH)}\n\n"
        f"Write up to four calls of `{name}`, one a line, that run such lines. One may end in a "
        "`raise`."
    )


def telling_apart(name: str, call: str, function: str, patch: str) -> str:
    return (
        f"This call of `{name}` works:\n{_block(call, _DOC_LENGTH)}\n\n"
        f"It can reach `{function}`, which has been edited:\n{_block(patch, _SOURCE_LENGTH)}\n\n"
        f"Write one call of `{name}` that behaves differently before and after this edit."
    )


def _block(code: str, length: int) -> str:
    return f"```python\n{_trimmed(code, length)}\n```" if code else ""


def _trimmed(text: str, length: int) -> str:
    """Both ends are kept: docs end in examples, and tracebacks in their error."""
    text = text.strip()
    if len(text) <= length:
        return text
    start, end = text[: length * 2 // 3], text[-(length // 3) :]
    whole_lines = start.rpartition("\n")[0] or start, end.partition("\n")[2] or end
    return "\n[...]\n".join(whole_lines)
