"""Each of our parsers as a function of bytes, which asserts what must hold of any input.

An `InputError` is a fair answer. Any other exception is a finding.
"""

import ast
import contextlib
import json
import pickle
import tempfile
from pathlib import Path

import msgspec

from everycall.analyzer.callgraph.settings import read_settings
from everycall.analyzer.checks.findings.baseline import Baseline
from everycall.analyzer.passes.compare.runs import compare
from everycall.analyzer.passes.dumps import Folder
from everycall.analyzer.passes.view.page import standalone
from everycall.analyzer.traces import loading
from everycall.analyzer.traces.analyse.profile import analyze
from everycall.analyzer.traces.read.discovery import find
from everycall.analyzer.traces.read.repair import repair
from everycall.analyzer.traces.view import dag, lanes, summary, terminal
from everycall.lib_scraping.catalog import Catalog, dil_file, journal, json_file
from everycall.lib_scraping.environments.libraries import parse_libraries
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import decode
from everycall.lib_scraping.journal import parse
from everycall.lib_scraping.llm.answers import code_in, gist
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.examples.written import Script
from everycall.lib_scraping.probe.search.guess import shapes
from everycall.lib_scraping.probe.signatures import annotations, docstrings
from everycall.lib_scraping.scraper.inputs import read_hints, read_names

READERS = {}
"""By name: the function, and the well-formed inputs that fuzzing starts from."""


def reader(*seeds):
    def register(function):
        def run(data):
            with contextlib.suppress(InputError):
                function(data)

        READERS[function.__name__] = run, [s.encode() if isinstance(s, str) else s for s in seeds]
        return function

    return register


@contextlib.contextmanager
def saved(data, name="input"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        yield Path(folder, name)


@reader(
    "# one - [torch, jax] - github:org/one\none[x]>=2 ; python_version > '3'  # why\n"
    "-e git+https://example.com/a.git@v1#egg=a&subdirectory=b\n--find-links \\\n  wheels/\n"
    "# two - []\ntwo @ https://example.com/two.zip\n./three\n"
)
def library_list(data):
    libraries = parse_libraries(decode(data), "list")
    written = "\n".join(line for each in libraries for line in (each.header, *each.requirements))
    with contextlib.suppress(InputError):  # a header can outgrow the limit when it is tidied
        assert parse_libraries(written, "list") == libraries


_CALL = {"code": "f(torch.rand(2))", "imports": ["lib", "torch"]}
_LAYER = {"function": {"lib.f": _CALL}, "class": {"lib.C": _CALL}}
_ENTRY = {"name": "lib.f", "kind": "function", "status": "verified", "aliases": ["lib.a.f"]}
_TENSOR = {"shape": [2, None], "dtype": "float32"}
_ENTRY["calls"] = [{**_CALL, "framework": "torch", "inputs": [_TENSOR]}]


@reader(*(pickle.dumps(each, n) for each in (_LAYER, {"torch": _LAYER}) for n in (0, 2, 4)))
def dil(data):
    for entry in dil_file.decode(data, "lib.dil"):
        catalog = Catalog(library="lib", entries={entry.name: entry})
        again = [each for file in dil_file.encode(catalog) for each in dil_file.decode(file, "")]
        assert again == [entry]
        json_file.encode(catalog)


@reader(json.dumps({"format": 1, "library": "lib", "entries": {"lib.f": _ENTRY}, "seconds": {}}))
def catalog_json(data):
    written = json_file.encode(json_file.decode(data, "catalog.json"))
    assert json_file.encode(json_file.decode(written, "catalog.json")) == written


_RECORD = json.dumps({"run": "a", "entry": _ENTRY, "seconds": 0.5, "format": 1}).encode()


@reader(_RECORD + b"\n" + _RECORD[:40])
def _records(data):
    return parse(data, journal.Record)


def scrape_journal(data):
    records = _records(data)
    assert _records(b"\n".join(map(msgspec.json.encode, records))) == records
    assert _records(data + b"\n" + _RECORD) == records + _records(_RECORD)


def _reduce(statements):
    for code in Script(statements, "json.dumps", "function", {"dumps": "json.dumps"}.get).slices():
        reduce.element_count(ast.parse(reduce.written_out(code)))


_SCRIPT = "import json as j\nfrom os import path\ndef g(a):\n  return a\nx, y = [1], 2\nj.dumps(*x)"


@reader(
    "f(x, dim=0[, out]) -> Tensor\n\nArgs:\n    x (Tensor, optional): of shape (B, C*2, 3), Bx3xH\n"
    "    n : int or list of float\n        rank 2, float32\n:param y: (*, H/2)\n:type y: bool\n"
    "Example::\n\n    >>> a = [1, 2]\n    >>> dumps(a,\n    ... indent=2)\n",
    f"1. f(a: int, b: <x>)\n```python\n{_SCRIPT}\n```\n",
)
def docstring(data):
    doc = data.decode(errors="replace")
    list(docstrings.headers(doc, "f"))
    for entry in docstrings.parameter_entries(doc).values():
        annotations.from_prose(entry.type)
        shapes.ranks_in(entry.text)
        shapes.dtypes_in(entry.text, "int64")
        for pattern in shapes.patterns_in(entry.text, loosely=True):
            assert len(shapes.fill_in(pattern)) <= shapes.MAX_RANK
    _reduce(reduce.statements_in(doc))


@reader(
    f"<think>hm</think>Here:\n```python\n{_SCRIPT}\n```\n~~~bash\nls\n~~~",
    '{"code": "def main():\\n  dumps(\u201ca\u201d)"}',
    "Call `dumps(1)`, or json.dumps([2]).strip() like so.\n>>> dumps(3)\n",
)
def answer(data):
    code = code_in(data.decode(errors="replace"), "dumps")
    gist(code)
    _reduce(reduce.statements_of(code))


_NODES = {
    "1": {"attrs": {"type": "Const", "name": "c", "shape": [1]}, "dot_attrs": {"color": "green"}},
    "2": {"attrs": {"type": "Add"}, "dot_attrs": {}},
}
_DUMP = {"run_name": "r", "model_name": "m", "pass_name": "p", "index": "7", "type": "created"}
_DUMP |= {"nodes": _NODES, "edges": {"1": ["2"]}}


@reader(json.dumps(_DUMP), json.dumps({**_DUMP, "everycall": {"format": 1, "pipeline": ["p"]}}))
def dump(data):
    with saved(data, "dump.json") as file:
        dumps = Folder(file.parent).read()
    assert len(dumps.runs) + len(dumps.problems) == 1
    for run in dumps.runs:
        assert not compare(dumps, run, run, attributes=True).differs
        standalone(dumps).encode()


def _event(name, start, duration, cat="cpu_op", **args):
    place = {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": 2 + (cat == "kernel")}
    return {**place, "ts": start, "dur": duration, "args": args}


_EVENTS = [
    _event("ProfilerStep#1", 0, 90, "user_annotation"),
    _event("aten::linear", 1, 9),
    _event("cudaLaunchKernel", 2, 1, "cuda_runtime", correlation=5),
    _event("gemm", 12, 8, "kernel", correlation=5),
    _event("autograd::engine::evaluate_function: MmBackward0", 20, 9),
    _event("gloo:all_reduce", 30, 9, **{"Input Dims": [[4]], "Input type": ["float"]}),
    _event("Optimizer.step#SGD.step", 50, 9, "user_annotation"),
]


@reader('{"name": "a "b" \\q", "pid": 1, "args": {"x": , "y": -inf,}},\n["\\ud83d", NaN]')
def trace_repair(data):
    mended, faults = repair(data)
    try:
        msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return
    assert (mended, faults) == (data, set())


@reader(json.dumps({"distributedInfo": {"rank": 0}, "traceEvents": _EVENTS}))
def trace(data):
    with saved(data, "w.pt.trace.json") as file:
        log = loading.join({find(file)[0]: analyze(file)})
    figures = summary.summarize(log)
    json.dumps([figures, lanes.operations(log)], allow_nan=False)
    terminal.render(figures)
    for workers in log.runs.values():
        for step in (step for profile in workers.values() for step in profile.steps):
            dag.graph(lanes.Lanes(step))


@reader("# names\nlib.f,\n 'lib.C.m'  # why\n", "lib.C(1).m([2], k='3')\nlib.C.m: lib.C().m()\n")
def names_and_hints(data):
    with saved(data) as file:
        with contextlib.suppress(InputError):
            assert all(name.startswith("lib.") for name in read_names(file, "lib"))
        read_hints(file)


@reader('[graph]\next = "~/a.py"\nMax-Level = 4\nformats = ["svg"]\nused_by = "b"\npython = "x/y"')
def settings(data):
    with saved(data) as file:
        read_settings(file)


@reader('lib.f jit unsupported  # why\n"lib.[a-c]*", my.py:f\n', '{"checks": []}')
def baseline(data):
    Baseline(decode(data), "known.txt")
