import pytest

from everycall.analyzer.callgraph.engine import analysis, program
from everycall.graph import Edge, Settings, build


def callees(graph, caller):
    return {edge.callee for edge in graph.edges if edge.caller == caller}


def test_an_edge_has_its_site_and_kind(script):
    graph = script("""\
        class Base:
            def run(self):
                self.step()
                len(self)
            def step(self): pass
            def __len__(self): return 0
        class Job(Base):
            def step(self): pass
    """)
    assert graph.edges == [
        Edge("main.Base.run", "main.Base.__len__", 4, "implicit"),
        Edge("main.Base.run", "main.Base.step", 3, "call"),
        Edge("main.Base.run", "main.Job.step", 3, "override"),
    ]


def test_hundreds_of_overrides_each_get_an_edge(script):
    layers = "".join(f"class L{n}(Base):\n  def forward(self): pass\n" for n in range(300))
    graph = script(f"class Base:\n  def __call__(self): self.forward()\n{layers}")
    assert callees(graph, "main.Base.__call__") == {f"main.L{n}.forward" for n in range(300)}


def test_a_recursive_wrapper_is_copied_at_most_once_for_each_call(script, monkeypatch):
    runs, interpret = [], analysis.interpret
    monkeypatch.setattr(analysis, "interpret", lambda at: (runs.append(at), interpret(at)))
    again = "  wrap(f)\n" * 20
    graph = script(f"def wrap(f):\n{again}  return lambda: f()\ndef job(): pass\nwrap(job)()")
    assert callees(graph, "main.wrap.<lambda1>") == {"main.job"}
    assert len({at for at in runs if at.code.name == "main.wrap"}) <= 22


def test_past_the_allowance_values_stop_spreading_but_every_body_runs(script, monkeypatch):
    text = """
        def apply(f): f()
        def first(): pass
        def second(): first()
        apply(first)
        apply(second)
    """
    assert callees(script(text), "main.apply") == {"main.first", "main.second"}
    monkeypatch.setattr(program, "_SPARE_EDGES", -100)
    graph = script(text)
    assert callees(graph, "main.apply") == {"main.first"}
    assert callees(graph, "main.second") == {"main.first"}


def test_lambdas_are_numbered_in_their_scope(script):
    graph = script("def f():\n  (lambda: 1)()\n  (lambda: 2)()\n(lambda: 3)()")
    assert callees(graph, "main.f") == {"main.f.<lambda1>", "main.f.<lambda2>"}
    assert callees(graph, "main") == {"main.<lambda1>"}


@pytest.mark.parametrize(
    ("hint", "use"),
    [
        ("Job", "x"),
        ("'Job | None'", "x"),
        ("t.Optional[Job]", "x"),
        ("Bound", "x"),
        ("Jobs", "x[0]"),
        ("dict[str, Job]", "x['k']"),
        ("tuple[int, Job]", "x[1]"),
        ("t.Iterator[Job]", "next(x)"),
        ("type[Job]", "x()"),
        ("object", "t.cast(Job, x)"),
    ],
)
def test_an_annotation_tells_what_a_parameter_is(script, hint, use):
    graph = script(f"""
        import typing as t
        class Job:
            def run(self): pass
        Bound = t.TypeVar("Bound", bound=Job)
        Jobs = list[Job]
        def start(x: {hint}): {use}.run()
    """)
    assert callees(graph, "main.start") == {"main.Job.run"}


def test_stubs_describe_compiled_and_unannotated_code(script):
    graph = script(
        "import native, plain\nnative.make().run()\nplain.load().stop()",
        {
            "native.pyi": "class Job:\n  def run(self): ...\n  def stop(self): ...\n"
            "def make() -> Job: ...",
            "plain.py": "import native\ndef load(): return eval('1')",
            "plain.pyi": "def load() -> native.Job: ...",
        },
    )
    assert {"native.Job.run", "native.Job.stop"} < callees(graph, "main")


@pytest.mark.parametrize(
    "module",
    [
        "importlib.import_module('kit.csv')",
        "importlib.import_module('.csv', 'kit')",
        "load('csv')",
        "load(FORMATS['table'])",
        "__import__('kit.csv').csv",
        "__import__('kit.csv', fromlist=['read'])",
        "sys.modules['kit.csv']",
    ],
)
def test_a_module_is_found_by_its_name(script, module):
    kit = {f"kit/{name}.py": "def read(): pass" for name in ("__init__", "csv", "xml")}
    text = f"""
        import importlib, sys
        FORMATS = {{"table": "csv", "tree": "xml"}}
        def load(kind): return importlib.import_module(f"kit.{{kind}}")
        getattr({module}, "read")()
    """
    found = callees(script(text, kit), "main")
    assert {name for name in found if name.startswith("kit.")} == {"kit.csv.read"}


def test_a_package_that_imports_on_demand_is_followed(script):
    lazy = """
        import importlib
        HOMES = {"read": ".csv", "parse": ".xml"}
        def __getattr__(name):
            return getattr(importlib.import_module(HOMES[name], __name__), name)
    """
    both = "def read(): pass\ndef parse(): pass"
    files = {"kit/__init__.py": lazy, "kit/csv.py": both, "kit/xml.py": both}
    found = callees(script("import kit\nkit.read()\nkit.parse()", files), "main")
    assert found == {"kit.__getattr__", "kit.csv.read", "kit.xml.parse"}


def test_a_compiled_function_is_known_by_the_name_that_a_module_gives_it(script):
    graph = script(
        "import functional\nfunctional.linear()\nfunctional.conv()",
        {
            "native.pyi": "def add_doc(f: T, text: str) -> T: ...\ndef dense(): ...",
            "functional.py": "import native, unknown\n"
            "linear = native.add_doc(native.dense, 'Text')\n"
            "conv = native.add_doc(unknown.conv, 'Text')",
        },
    )
    assert callees(graph, "main") == {"functional.linear", "functional.conv"}


def test_star_imports_respect_all_and_import_cycles_end(script):
    graph = script(
        "def hidden(): pass\nfrom kit import *\nshown()\nhidden()",
        {
            "kit/__init__.py": "from .one import *",
            "kit/one.py": "from . import *\nfrom .two import shown\n"
            "__all__ = ['shown']\ndef hidden(): pass",
            "kit/two.py": "from kit.one import *\ndef shown(): pass",
        },
    )
    assert callees(graph, "main") == {"kit.two.shown", "main.hidden"}


def test_a_foreign_method_is_not_mistaken_for_ours(script):
    graph = script("import io\nclass Log:\n  def write(self): pass\nio.StringIO().write('x')")
    assert callees(graph, "main") == {"io.StringIO", "io.StringIO.write"}
    assert graph.nodes["io.StringIO.write"].kind == "external"


def test_unresolved_calls_are_listed(script):
    graph = script("def f(x):\n  len(x)\n  x.items[0].go()")
    assert graph.unresolved == [("main.f", 3, "x.items[...].go")]


def test_async_code(script):
    graph = script("""
        class Stream:
            async def __aenter__(self): return self
            async def __aexit__(self, *_): pass
            def __aiter__(self): return self
            async def __anext__(self): return done
        async def connect(): return Stream()
        def done(): pass
        async def run():
            async with await connect() as stream:
                async for f in stream: f()
    """)
    hooks = {f"main.Stream.__{name}__" for name in ("aenter", "aexit", "aiter", "anext")}
    assert callees(graph, "main.run") == {"main.connect", "main.done", *hooks}


def test_a_metaclass_that_constructs_reaches_the_constructors(script):
    graph = script("""
        class Meta(type):
            def __call__(cls): return type.__call__(cls)
        class Base(metaclass=Meta): pass
        class Job(Base):
            def __init__(self): pass
        Job()
    """)
    assert callees(graph, "main") == {"main.Meta.__call__", "main.Job.__init__"}
    assert callees(graph, "main.Meta.__call__") == {"main.Job.__init__"}


@pytest.mark.parametrize(
    "text",
    [
        "class A:\n  def __call__(self): pass\nA.__call__ = A()\nA()()",
        "from functools import partial\nf = print\nwhile f: f = partial(f, f)\nf()",
        "def wrap(f):\n  def inner(): return wrap(inner)\n  return inner\nwrap(wrap)()()()",
        "x = []\nwhile x: x = [x, x[1:]] + x\nprint(*x)",
        "def f(*a): f(a, *a)\nf(f)",
        "class A: pass\nfor _ in 'xy':\n  class A(A): pass",
        "import os\nx = os\nwhile x: x = x.parent",
        "T = list['T']\ndef f(x: T): x[0][0]()",
    ],
)
def test_self_reference_ends(script, text):
    graph = script(f"{text}\ndef last(): pass\nlast()")
    assert "main.last" in callees(graph, "main")
    assert not graph.problems


def test_nothing_is_run(script, tmp_path):
    script("import trap", {"trap.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    assert not (tmp_path / "ran").exists()


GOOD = "def caf\u00e9(): pass\r\ncaf\u00e9()\r\n"


@pytest.mark.parametrize(
    "content",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.encode("utf-16-le"),
        GOOD.encode("cp1252"),
        f"# coding: cp437\n{GOOD}".encode("cp437"),
    ],
)
def test_a_file_reads_alike_in_any_encoding(script, content):
    assert callees(script(content), "main") == {"main.caf\u00e9"}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("def broken(:\n", "syntax error on line 1"),
        (bytes(range(1, 256)) + b"\0", ""),
        ("x = " + "(" * 500 + ")" * 500, "too many nested parentheses"),
        ("x = " + "f() + " * 8000 + "1", "nested too deeply"),
        ("x = " + "-" * 100_000 + "1", "nested too deeply"),
        ("x = a" + ".b" * 100_000, "nested too deeply"),
    ],
    ids=["syntax", "binary", "brackets", "sum", "signs", "attributes"],
)
def test_a_bad_file_costs_only_itself(layers, write, content, reason):
    write({"layers/bad.py": content})
    graph = build(Settings(lib=str(layers)))
    (problem,) = graph.problems
    assert problem.file.endswith("bad.py")
    assert reason in problem.reason
    assert "layers.dense.Dense.forward" in callees(graph, "layers.core.Layer.__call__")


def test_a_link_to_its_own_folder_is_read_once(layers):
    (layers / "again").symlink_to(layers)
    assert not any("again" in name for name in build(Settings(lib=str(layers))).nodes)
