import json
from xml.etree import ElementTree

import pygraphviz
import pytest
from click.testing import CliRunner

from everycall.cli.graph import command
from everycall.lib_scraping.errors import InputError


@pytest.fixture
def graph(layers, monkeypatch):
    """Run the command beside the library, and return what it printed."""
    monkeypatch.chdir(layers.parent)
    monkeypatch.setattr("everycall.cli.graph.gc", type("Kept", (), {"disable": int, "freeze": int}))

    def run(*arguments):
        return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout

    return run


def names(printed):
    return {node["name"] for node in json.loads(printed)["nodes"]}


def test_json_is_all_that_is_printed_or_written(everycall, layers):
    (layers / "bad.py").write_text("def (")
    done = everycall("graph", "--lib", "layers", "--json", cwd=layers.parent)
    document = json.loads(done.stdout)
    assert {
        "caller": "layers.ops.fill",
        "callee": "layers.ops._check",
        "line": 2,
        "kind": "call",
    } in document["edges"]
    assert {
        "name": "layers.ops.fill",
        "kind": "function",
        "module": "layers.ops",
        "file": str(layers / "ops.py"),
        "line": 2,
        "level": 3,
    } in document["nodes"]
    assert "bad.py: syntax error on line 1" in done.stderr
    assert [path.name for path in layers.parent.iterdir()] == ["layers"]


def test_the_level_log_is_cut_at_three_and_hides_private_names(graph, tmp_path):
    graph("--lib", "layers")
    assert (tmp_path / "callgraph/func_level/layers_func_level.log").read_text().splitlines() == [
        "Total 12 number of nodes",
        "<Node class:layers.core.Layer> - 2",
        "<Node method:layers.core.Layer.__call__> - 3",
        "<Node method:layers.core.Layer.forward> - 3",
        "<Node class:layers.dense.Dense> - 1",
        "<Node method:layers.dense.Dense.__init__> - 2",
        "<Node method:layers.dense.Dense.forward> - 2",
        "<Node method:layers.dense.Dense.reset> - 2",
        "<Node class:layers.dense.Sparse> - 1",
        "<Node method:layers.dense.Sparse.forward> - 2",
        "<Node function:layers.ops.fill> - 3",
        "<Node function:layers.ops.gather> - 3",
        "<Node function:layers.ops.matmul> - 3",
    ]


def test_the_whole_log_has_hidden_and_unreachable_names(graph, tmp_path):
    graph("--lib", "layers", "--max-level", "0", "--show-hidden", "-o", "all")
    log = (tmp_path / "all/func_level/layers_func_level.log").read_text()
    assert "<Node function:layers.ops._check> - 4\n" in log
    assert "<Node function:layers.ops.ping> - inf\n" in log


def test_a_factory_does_not_push_down_the_classes_that_it_is_given(graph, write):
    variants = """
        from .dense import Dense
        def variant(cls):
            class Variant(cls):
                make = cls.__init__
            return Variant
        Fast = variant(Dense)
    """
    write({"layers/variants.py": variants})
    nodes = json.loads(graph("--lib", "layers", "--json"))["nodes"]
    levels = {node["name"]: node["level"] for node in nodes}
    assert (levels["layers.dense.Dense"], levels["layers.ops.matmul"]) == (1, 3)


def test_used_by_thins_only_the_third_level(graph, write):
    write({"use.py": "from layers import Dense\nDense()"})
    kept = names(graph("--lib", "layers", "--used-by", "use.py", "--json"))
    assert {"layers.ops.fill", "layers.dense.Sparse.forward", "layers.ops.deep"} < kept
    assert not {"layers.ops.gather", "layers.ops.matmul"} & kept


def test_dot_and_svg_hold_the_graph(graph, tmp_path):
    graph("--lib", "layers", "--namespace", "layers.ops")
    dot = pygraphviz.AGraph(tmp_path / "callgraph/layers.dot")
    assert dot.has_edge("layers.ops.matmul", "layers.ops.deep")
    assert not dot.has_node("layers.dense.Dense")
    assert {"matmul", "deep"} < set(
        ElementTree.parse(tmp_path / "callgraph/layers.svg").getroot().itertext()
    )


def test_trees(graph):
    assert graph("--lib", "layers", "--callees", "Dense.__init__", "--depth", "2").splitlines() == [
        "layers.dense.Dense.__init__",
        "└── layers.dense.Dense.reset  line 7",
        "    └── layers.ops.fill  line 10",
    ]
    assert "layers.core.Layer.__call__  line 4; override" in graph(
        "--lib", "layers", "--callers", "deep"
    )
    assert "opened elsewhere" in graph("--lib", "layers", "--callees", "ping")


def test_paths(graph):
    found = graph("--lib", "layers", "--path", "layers.Layer.__call__", "deep", "--json")
    assert [edge["callee"] for edge in json.loads(found)["edges"]] == [
        "layers.dense.Dense.forward",
        "layers.ops.matmul",
        "layers.ops.deep",
    ]
    assert "No call leads" in graph("--lib", "layers", "--path", "deep", "fill")


def test_unresolved_calls_can_be_listed(graph):
    assert "dense.py:17: x.indices(...)" in graph("--lib", "layers", "--unresolved")


@pytest.mark.parametrize(
    ("flags", "is_followed"),
    [
        ([], True),
        (["--include-module", "layers.*"], True),
        (["--include-path", "layers"], True),
        (["--include-module", "other"], False),
        (["--exclude-module", "layers.ops"], False),
        (["--exclude-path", "op?.py"], False),
        (["--max-depth", "2"], False),
    ],
)
def test_lists_decide_how_far_a_script_is_followed(graph, write, monkeypatch, flags, is_followed):
    monkeypatch.syspath_prepend(write({"app/use.py": "from layers import Dense\nDense()"}))
    found = names(graph("--ext", "app/use.py", "--json", *flags))
    assert "layers.dense.Dense.__init__" in found
    assert ("layers.ops._check" in found) == is_followed


def test_a_librarys_tests_are_left_out_unless_asked_for(graph, write):
    write({"layers/ops_test.py": "def check(): pass"})
    assert "layers.ops_test.check" not in names(graph("--lib", "layers", "--json"))
    assert "layers.ops_test.check" in names(graph("--lib", "layers", "--json", "--with-tests"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_overrule_the_settings_file(graph, write, encoding):
    text = (
        '[Graph]\r\nLib = " layers "\r\nnamespace = "layers.core"\r\nexclude-paths = "ops.py"\r\n'
    )
    write({"graph.toml": text.encode(encoding)})
    assert "layers.core.Layer" in names(graph("--config", "graph.toml", "--json"))
    found = names(graph("--config", "graph.toml", "--namespace", "layers.ops", "--json"))
    assert found == {"layers.ops.fill", "layers.ops.gather", "layers.ops.matmul"}


def test_pyan_is_a_second_engine(graph, write):
    write({"layers/bad.py": "def (", "use.py": "import layers.ops\nlayers.ops.fill()"})
    for target in (["--lib", "layers"], ["--ext", "use.py"]):
        document = json.loads(graph(*target, "--engine", "pyan", "--json"))
        assert {
            "caller": "layers.ops.fill",
            "callee": "layers.ops._check",
            "line": None,
            "kind": "call",
        } in document["edges"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give one of --lib"),
        ("--lib layers --ext x.py", "Give one of --lib"),
        ("--lib a-b", "neither a module's name nor a folder"),
        ("--lib json.decodr", "Did you mean json.decoder"),
        ("--lib layers.opz", "Did you mean layers.ops"),
        ("--ext layers", "For a folder, use --lib"),
        ("--ext bad.py", "syntax error on line 1"),
        ("--lib layers --function forward", "could be .*Dense.forward or"),
        ("--lib layers --callers matmol", "Did you mean layers.ops.matmul"),
        ("--lib layers --namespace nowhere", "has no nowhere"),
        ("--lib layers --callers a --callees b", "only one of"),
        ("--config typo.toml", "Did you mean max_level"),
        ("--config wrong.toml", "Expected `int`.*max_level"),
        ("--config bad.py", "not valid TOML"),
    ],
)
def test_bad_input_is_named(graph, write, arguments, message):
    write({"bad.py": "def (", "typo.toml": "max_levle = 1", "wrong.toml": "max_level = 'high'"})
    with pytest.raises(InputError, match=message):
        graph(*arguments.split())
