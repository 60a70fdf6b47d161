"""What a step tells a GitHub runner. Anywhere else these do nothing."""

import json
import os
import sys
from pathlib import Path
from typing import Literal


def set_outputs(**values: object) -> None:
    """As JSON, which keeps each value on one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={json.dumps(v)}\n" for name, v in values.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def annotate(level: Literal["warning", "error"], message: str, **place: object) -> None:
    """Show a message at the top of the run's page, and with a `file` and a `line` there too."""
    if os.environ.get("GITHUB_ACTIONS"):
        fields = (f"{key}={_escaped(str(value), ':,')}" for key, value in place.items())
        command = f"{level} {','.join(fields)}".rstrip()
        print(f"::{command}::{_escaped(message)}", file=sys.stderr)


def _escaped(text: str, more: str = "") -> str:
    return text.translate({ord(each): f"%{ord(each):02X}" for each in f"%\r\n{more}"})


def _append(variable: str, text: str) -> None:
    if file := os.environ.get(variable):
        with Path(file).open("a", encoding="utf-8") as opened:
            opened.write(text)
