import ast
from pathlib import Path

from everycall.lib_scraping import fingerprints
from everycall.lib_scraping.fingerprints import without_prose

CODE = '''def mark(text):
    """Marks it."""
    return text + "# one"  # as the reader expects
'''


def test_a_comment_or_a_docstring_may_change_but_not_the_code():
    before = without_prose(CODE)
    assert without_prose("# New.\n\n" + CODE.replace("expects", "wants")) == before
    assert without_prose(CODE.replace("Marks it.", 'Marks "it",\n    at its end.')) == before
    assert without_prose(CODE.replace("# one", "# two")) != before


def test_no_string_that_the_rules_use_is_taken_for_prose():
    for file in Path(fingerprints.__file__).parent.rglob("*.py"):
        source = file.read_text()
        kept, nodes = "\n".join(without_prose(source)), list(ast.walk(ast.parse(source)))
        prose = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        lines = source.splitlines()
        for node in nodes:
            if isinstance(node, ast.Constant) and id(node) not in prose:
                first = lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset]
                assert node.end_lineno > node.lineno or first.decode() in kept, (file, node.lineno)
