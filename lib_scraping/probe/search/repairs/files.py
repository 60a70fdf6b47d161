"""Rules for a call that reads or writes a file."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePath

from everycall.lib_scraping.calls import edits, syntax
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.probe.search.failed_try import FailedTry

_IS_MISSING = (
    r"^(filenotfound|notadirectory|eof)error|no such file"
    r"|(not|n't) (exist|found|an? (\w+ )?(file|dir))"
    r"|(cannot|could not) (open|find)|(unable|failed) to (open|find)|no files"
)
_IS_PATH = re.compile(r"path|file|fname|dir|folder|^f$|root|source|checkpoint")
_CONTENTS = {".json": '{"a": 1}', ".yaml": "a: 1\n", ".csv": "a,b\n1,2\n3,4\n"}


def use_stated_extension(failed: FailedTry) -> Iterator[Program]:
    """Answers "the filename must have the .ply extension"."""
    stated = re.search(r"[ '\"](\.[a-z\d]{2,8})\b", failed.message)
    if stated and failed.says("extension|suffix|end (with|in)"):
        for slot in failed.accused[:2]:
            if isinstance(failed.call[slot], str):
                yield failed.call.set(slot, f"example{stated[1]}")


def make_file(failed: FailedTry) -> Iterator[Program]:
    """Answers "No such file or directory: 'x.txt'": have the library write one, or write one."""
    texts = {s: failed.call[s] for s in failed.suspects if isinstance(failed.call[s], str)}
    paths = [slot for slot, text in texts.items() if text and text in failed.message]
    paths += [slot for slot in failed.suspects if _IS_PATH.search(slot[1]) and slot not in paths]
    for slot in paths[:2] if failed.says(_IS_MISSING) else ():
        subject, suffix = failed.guesser.subject, PurePath(texts.get(slot, "")).suffix
        file, folder = f"{subject}{suffix or '.txt'}", f"{subject}_dir"
        text = _CONTENTS.get(suffix, "1 2\n3 4\n")
        own = [
            (f"pathlib.Path({file!r}).write_text({text!r})", file),
            (f"os.makedirs({folder!r}, exist_ok=True)", folder),
        ]
        for step, path in (*_written_by_library(failed), *(own if suffix else own[::-1])):
            yield failed.call.set(slot, Code(f"{step}\n{path!r}"))


def _written_by_library(failed: FailedTry) -> Iterator[tuple[str, str]]:
    """The call of `save_x` for `load_x`, and the path that it writes to."""
    subject, objects = failed.guesser.subject, failed.guesser.objects
    reader = re.fullmatch(r"(\w*?)(?:load|read|restore|import|from)(\w*)", subject, re.IGNORECASE)
    words = [reader[1] + verb + reader[2] for verb in ("save", "write", "dump")] if reader else []
    for code in filter(None, map(objects.make, objects.neighbours_called(words)[:2])):
        constants = (n.value for n in ast.walk(syntax.module(code)) if isinstance(n, ast.Constant))
        names = [c for c in constants if isinstance(c, str) and re.search(r"\.\w+$|_dir$", c)]
        for name in names[:1]:
            own = subject + PurePath(name).suffix
            yield edits.in_code(Code(code), repr(name), repr(own)).text, own
