"""What a model is told."""

from collections.abc import Sequence

from everycall.lib_scraping.probe.messages import Description

RULES = """\
You write one small, runnable example call for a Python API.
Answer with one Python code block, and nothing else.
- Import what you use, and end with the call.
- Use small tensors on the CPU, and values that pass every check in the source.
- Your code is folded into one expression. Assignments, lambdas and earlier steps such as \
`model.fit(x)` are fine. Loops, classes, `x[0] = 1` and *args are not.
- Use no files, no network and no pretrained weights."""

_DOC_LENGTH, _SOURCE_LENGTH, _ERROR_LENGTH = 2500, 4000, 2000


def opening(
    name: str,
    kind: str,
    framework: str | None,
    about: Description,
    sibling_calls: Sequence[str],
    failed: tuple[str, str] | None,
) -> str:
    """`failed` is the best try so far, and its error."""
    task = f"Write a call of the {kind} `{name}`."
    if framework:
        task += f" Any tensors must be {framework}'s."
    if about.must_be_run:
        task += " It is a model: construct it, then call it on an input."
    if kind == "method":
        task += " Make an object of exactly that class, and call the method on it."
    sections = {
        "Signature:": _block(about.signature, _DOC_LENGTH),
        "Documentation:": _trimmed(about.doc, _DOC_LENGTH),
        "Source:": _block(about.source, _SOURCE_LENGTH),
        "Calls of related APIs that work:": _block("\n\n".join(sibling_calls), _DOC_LENGTH),
        "A call that failed:": _failure(*failed) if failed else "",
    }
    return "\n\n".join([task, *(f"{title}\n{text}" for title, text in sections.items() if text)])


def correction(name: str, code: str, error: str) -> str:
    return f"That failed:\n{_failure(code, error)}\n\nWrite a different call of `{name}`."


def no_call(name: str) -> str:
    return (
        f"I found no call of `{name}` in that. Answer with one Python code block that ends "
        "with the call, without *args or **kwargs."
    )


def model_input(name: str, code: str, forward: str) -> str:
    return (
        f"That call of `{name}` gives a model:\n{_block(f'model = {code}', _ERROR_LENGTH)}\n"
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


def _failure(code: str, error: str) -> str:
    return f"{_block(code, _ERROR_LENGTH)}\n{_trimmed(error, _ERROR_LENGTH)}".strip()


def _block(code: str, length: int) -> str:
    return f"```python\n{_trimmed(code, length)}\n```" if code else ""


def _trimmed(text: str, length: int) -> str:
    """Both ends are kept: docs end in examples, and tracebacks in their error."""
    text = text.strip()
    if len(text) <= length:
        return text
    return f"{text[: length * 2 // 3]}\n[...]\n{text[-(length // 3) :]}"
