import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.analyzer.callgraph.engine.syntax.outline import Outline, pieces
from everycall.analyzer.callgraph.engine.syntax.statements import Unit

STATEMENTS = [
    'def f():\n    """\ndef not_this(): pass\n"""\n',
    "@one\n@two(\n    3,\n)\nclass C:\n    x = '''\ny = 1\n'''\n",
    "async def g(): pass  # it's \"\n",
    "a = b = 1\n",
    "c: int = 2\n",
    "d, e = 1, \\\n2\n",
    "s = '\\'' \"#\"\n",
    "try:\n    import os\nexcept ImportError:\n    os = None\nelse:\n    pass\n",
    "if a:\n    h = 1\nelif b:\n    i = 2\n",
    "from os import (\n    sep,  # not_this, \n    name as j\n)\n",
    "\n# class D:\n",
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(STATEMENTS)))
def test_the_pieces_parse_as_the_whole_does(statements):
    text = "".join(statements)
    apart = [node for piece in pieces(text) for node in piece.parsed().body]
    assert [(ast.dump(node), node.lineno) for node in apart] == [
        (ast.dump(node), node.lineno) for node in ast.parse(text).body
    ]


def test_every_bound_name_is_found():
    outline = Outline("".join(STATEMENTS), Unit("m", "", False))
    assert outline.names == {*"fCgabcdeshij", "os", "sep"}


def test_unindented_lines_in_brackets_fall_back_to_a_whole_parse():
    outline = Outline("def f(\nx=1,\ny=2): pass\ndef g(): pass\n", Unit("m", "", False))
    assert [each.targets[0].name for each in outline.take("f") + outline.take("g")] == ["f", "g"]
