"""Mends the invalid JSON that profilers write. Valid JSON is left as it is.

Kineto prints names and metadata without escaping them, so a quote cannot be trusted to end a
string. It does so here only if what follows can be the rest of an object or an array.
"""

import json
import re

_HEX = "[0-9a-fA-F]"
_ESCAPE = (
    rf'\\["\\/bfnrt]|\\u(?![dD][89a-fA-F]){_HEX}{{4}}'
    rf"|\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
)
_STRING = rf'"(?:[^"\\\x00-\x1f]++|{_ESCAPE})*+"'
_AFTER_MEMBER = rf"(?=\s*+(?:,\s*+{_STRING}\s*+:|,\r?\n\s*+\{{|,?\s*+\}}\s*+(?:[,{{}}\]]|\Z)))"
_AFTER_KEY_OR_ITEM = r"(?=\s*+[:,\]])"
_AFTER_VALUE = r"(?=\s*+[,}\]])"

_SOUND = re.compile(
    rf"""(?: [\s{{}}\[\]]++
           | {_STRING}{_AFTER_KEY_OR_ITEM}
           | :\s*+(?:{_STRING}{_AFTER_MEMBER}|(?![",}}]))
           | ,(?!\s*+[,}}\]])
           | (?:-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false|null){_AFTER_VALUE}
        )*+""",
    re.VERBOSE,
)
# An event's name may itself be JSON. Kineto always writes "pid" next, which is the surer end.
_NAME = r'(?:(?!"(?:ph|ts|cat|dur|args|name)").){0,4096}?'
# After a colon anything may be a word. In a list it has to begin like one, or it is just damage.
_WORD = r'(?:(?<=:)|(?<=:\s)|(?=[\w+.-]))[^,{}\[\]"\r\n]{1,4096}+'
_FAULT = re.compile(
    rf"""  (?<="name"):\s*+"(?P<name>{_NAME})"(?=,\s*"pid":)
         | :\s*+"(?P<member>.{{0,65536}}?)"{_AFTER_MEMBER}
         | "(?P<item>.{{0,65536}}?)"{_AFTER_KEY_OR_ITEM}
         | (?P<empty>:(?=\s*+[,}}]))
         | (?P<number>[-+]?(?i:infinity|inf|nan(?:\(\w*\))?)){_AFTER_VALUE}
         | (?P<none>None){_AFTER_VALUE}
         | (?P<word>{_WORD}){_AFTER_VALUE}
         | (?P<comma>,)""",
    re.VERBOSE | re.DOTALL,
)
_REPLACEMENTS = {
    "empty": (":null", "an empty value"),
    "number": ("null", "a bare inf or nan"),
    "none": ("null", "a bare word"),
    "comma": ("", "a stray comma"),
}


def repair(data: bytes) -> tuple[bytes, set[str]]:
    """The mended text, and the kinds of fault that it had. What cannot be mended stays."""
    faults = set()
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        faults.add("invalid UTF-8")
    parts, position = [], 0
    while sound := _SOUND.match(text, position):
        parts.append(sound[0])
        position = sound.end()
        if fault := _FAULT.match(text, position):
            replacement, kind = _mend(fault)
            parts.append(replacement)
            faults.add(kind)
            position = fault.end()
        elif (line_end := text.find("\n", position)) >= 0 and text[position] not in ':"':
            parts.append(text[position:line_end])
            position = line_end
        else:
            break
    return "".join([*parts, text[position:]]).encode(), faults


def _mend(fault: re.Match[str]) -> tuple[str, str]:
    group = fault.lastgroup or ""
    if group in _REPLACEMENTS:
        return _REPLACEMENTS[group]
    if group == "word":
        return json.dumps(fault[group].strip()), "a bare word"
    # Whoever wrote this string escaped nothing, so the \n of C:\new is no line break either.
    content = fault[group]
    if '"' in content:
        kind = "an unescaped quote"
    else:
        kind = "an unescaped backslash" if "\\" in content else "a control character"
    return ":" * (group != "item") + json.dumps(content), kind
