"""Rules that make what a call expects to find outside its arguments: a file, a handle, a group."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePath

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.objects import is_handle

_IS_MISSING = (
    r"^(filenotfound|notadirectory|eof)error|no such file"
    r"|(not|n't) (exist|found|an? (\w+ )?(file|dir))"
    r"|(cannot|could not) (open|find)|(unable|failed) to (open|find)|no files|valid checkpoint"
)
_IS_PATH = re.compile(r"path|file|fname|dir|folder|^f$|root|source|checkpoint")
_ABSOLUTE = re.compile(r"'(?:file://)?(?:/[\w.-]+)*/([\w.*{}-]+)/?'")
_CONTENTS = {".json": '{"a": 1}', ".yaml": "a: 1\n", ".yml": "a: 1\n", ".csv": "a,b\n1,2\n3,4\n"}
_SAFETENSORS = b'{"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}'
_BINARY = {".safetensors": len(_SAFETENSORS).to_bytes(8, "little") + _SAFETENSORS + b"\1\2"}
_FILLED_BY = {"Dequeue": "Enqueue", "Pop": "Push", "Read": "Write", "Find": "Insert", "Take": "Put"}
_WRITERS = ("save", "write", "dump", "export")


def stay_in_folder(failed: FailedTry) -> Iterator[Program]:
    """Answers an example's `/tmp/x` or `/path/to/file.csv` with a name in the working folder."""
    if failed.says(rf"{_IS_MISSING}|denied|refused"):
        yield from failed.rewritten(lambda code: _ABSOLUTE.sub(r"'\1'", code))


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
            (f"pathlib.Path({file!r}).write_text({text!r})", repr(file)),
            (f"os.makedirs({folder!r}, exist_ok=True)", repr(folder)),
        ]
        for ending in (ending for ending in _BINARY if ending[1:] in subject.lower() + suffix):
            path = repr(subject + ending)
            own = [(f"pathlib.Path({path}).write_bytes({_BINARY[ending]!r})", path)]
        if re.search("image|img", subject.lower()):
            image = f"{subject}.png"
            own.insert(0, (f"PIL.Image.new('RGB', (8, 8), 'teal').save({image!r})", repr(image)))
        written = (*_in_own_format(failed), *_written_by_library(failed))
        for step, path in (*written, *(own if suffix else own[::-1])):
            yield failed.call.set(slot, Code(f"{step}\n{path}"))


def _in_own_format(failed: FailedTry) -> Iterator[tuple[str, str]]:
    """The code that writes the framework's format that the error names, and where to."""
    for pattern, (suffix, code) in failed.framework.file_formats.items():
        if failed.says(pattern):
            path = repr(failed.guesser.subject + suffix)
            yield code.replace("{}", path), path


def _written_by_library(failed: FailedTry) -> Iterator[tuple[str, str]]:
    """The call of `save_x` for `load_x`, and the path that it writes to."""
    subject, objects = failed.guesser.subject, failed.guesser.objects
    reader = re.fullmatch(r"(\w*?)(?:load|read|restore|import|from)(\w*)", subject, re.IGNORECASE)
    words = [f"{reader[1]}{verb}{reader[2]}" for verb in _WRITERS] if reader else []
    for made in filter(None, map(objects.make, objects.neighbours_called(words)[:2])):
        code = re.sub(r"tempfile\.\w*TemporaryFile\(\)|io\.BytesIO\(\)", "'example.out'", made)
        constants = (n.value for n in ast.walk(syntax.module(code)) if isinstance(n, ast.Constant))
        names = [c for c in constants if isinstance(c, str) and re.search(r"\.\w+$|_dir$", c)]
        for name in names[:1]:
            own = subject + PurePath(name).suffix
            step = code.replace(repr(name), repr(own))
            yield step, repr(own)
            yield step, f"glob.glob({own + '.*'!r})[0]"  # it has added a suffix of its own


def open_stream(failed: FailedTry) -> Iterator[Program]:
    """Answers "'Tensor' object has no attribute 'read'", "expected a file-like object"."""
    if failed.says(r"attribute '(read|readline|write|seek|tell)'|file[- ]?(like|object|handle)"):
        for slot in failed.accused[:2]:
            for code in ("io.StringIO('1 2\\n3 4\\n')", "io.BytesIO(b'12345678')"):
                yield failed.call.set(slot, Code(code))


def give_group(failed: FailedTry) -> Iterator[Program]:
    """Answers "Default process group has not been initialized" with a group of one."""
    slots = [slot for slot in failed.parameters if re.search(r"(^|_)(group|pg)$", slot[1])]
    if failed.says("process group"):
        for group in failed.guesser.special("process_group"):
            yield failed.call.set_all(dict.fromkeys(slots, group))


def give_handle(failed: FailedTry) -> Iterator[Program]:
    """Answers "Trying to access a handle's resource using the wrong type" with one of its own."""
    if not failed.says(
        r"resource using the wrong type|resource.{0,80}not exist|mutable tensor|input container"
    ):
        return
    subject, objects = failed.guesser.subject, failed.guesser.objects
    slots = [slot for slot in failed.suspects if is_handle(failed.parameters[slot])]
    for slot in slots:
        words = (slot[1], *_words_for(slot[1], subject), "".join(_words_for("", subject)))
        ready = failed.guesser.special(*dict.fromkeys(f"{w.lower()} resource" for w in words))
        yield from (failed.call.set(slot, handle) for handle in ready)
    makers = [objects.handles(_words_for(slot[1], subject)) for slot in slots]
    fillers = [subject.replace(*pair) for pair in _FILLED_BY.items() if pair[0] in subject]
    for code in filter(None, map(objects.make, objects.neighbours_called(fillers)[:1])):
        yield from _after_filling(failed.call, slots, code)
    for codes in zip(*makers, strict=False):
        for part in ("", "[0]"):  # some makers give more than the handle
            handles = (Code(code + part) for code in codes)
            yield failed.call.set_all(dict(zip(slots, handles, strict=True)))


def _words_for(parameter: str, subject: str) -> list[str]:
    """`Queue` for `queue_handle`, and for the `handle` of `QueueSize`."""
    own = [word.title() for word in parameter.split("_") if word not in ("handle", "resource", "")]
    return own or re.findall(r"[A-Z][a-z]+", subject)[:2] or [subject]


def _after_filling(call: Program, slots: list[Slot], code: str) -> Iterator[Program]:
    """The handle that another call has put something in."""
    filling = parse_last_call(code)
    for slot in slots[:1]:
        if (0, slot[1]) in filling:
            step = filling.set((0, slot[1]), Code("handle")).code(Plain())
            yield call.set(slot, Code(f"handle = {filling[0, slot[1]].text}\n{step}\nhandle"))
