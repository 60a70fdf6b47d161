"""A docstring's first paragraph as a reader wants it, without reStructuredText or Markdown."""

import re

_MARKUP = re.compile(
    r"""
      \s*:(?:foot)?cite(?::\w+)?:`[^`]*`?                 # :cite:`he2016`, whose list is elsewhere
    | (?::[\w.-]+)*:(?P<role>[\w.-]+):`(?P<target>[^`]*)`?  # :py:class:`~torch.Tensor`
    | ``(?P<literal>.+?)``
    | `(?P<reference>[^`]+?)\s*(?:<[^`<>]+>)?`__?(?!\w)   # `Adam <https://...>`_
    | `(?P<code>[^`]+)`
    | \[(?P<link>[^\[\]]+)\]\(https?://[^\s)]+\)
    | (?<![\w*])\*\*(?P<strong>\w[^*]*?)(?<!\s)\*\*(?![\w*])
    | \s*\[[\w#-]+\]_(?!\w)                               # a footnote's mark
    """,
    re.VERBOSE,
)
_DIRECTIVE = re.compile(r"^\s*\.\. [\w:-]+::.*", re.MULTILINE | re.DOTALL)
_TITLED = re.compile(r"(.+?)\s+<[^<>]+>")


def readable(text: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is code."""
    text = " ".join(_DIRECTIVE.sub("", text).split())
    pieces, end = [], 0
    for found in _MARKUP.finditer(text):
        pieces += [(text[end : found.start()], False), _piece(found)]
        end = found.end()
    return [piece for piece in [*pieces, (text[end:], False)] if piece[0]]


def _piece(found: re.Match[str]) -> tuple[str, bool]:
    role, target = found["role"], found["target"]
    if role is None:
        code = found["literal"] or found["code"]
        return code or found["reference"] or found["link"] or found["strong"] or "", bool(code)
    if role != "math":
        if titled := _TITLED.fullmatch(target):
            return titled[1], False
        target = target.rpartition(".")[2] if target[:1] == "~" else target
    return target.lstrip("~!"), role not in ("ref", "doc", "term")
