import pytest

from everycall.analyzer.checks.ops.supported import read_supported
from everycall.lib_scraping.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=""):
        (tmp_path / f"ops{suffix}").write_text(text)
        return read_supported(tmp_path / f"ops{suffix}")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "aten::add  # not sub, nor div\n\nmul\n",
        '\ufeff "aten::add", mul\r\n',
        "aten::add mul",
        "* aten::add\n* `mul`",
        "Operators that we support:\n1. aten::add\n2. mul",
        "Operator\naten::add\nmul",
        "op,owner,calls\naten::add,kernels team,12\nmul,,3",
        "aten::add(Tensor self, *, Scalar alpha=1) -> (Tensor, Tensor)\nmul",
        "- aten::add(Tensor self, Tensor other) -> Tensor\n- mul",
        '["aten::add", "mul"]',
        '["aten::add", "mul",]',
        '{"name": "npu", "version": 1, "ops": ["aten::add", "mul"]}',
        "backend: XLA\ncpp_namespace: torch_xla\nsupported:\n  - aten::add\nautograd:\n  - mul",
        "- func: aten::add(Tensor a, Tensor b) -> Tensor\n  variants: function\n- func: mul",
        '{"aten::add": {"dtypes": ["float32"]}, "mul": ["float16", "int8"]}',
    ],
)
def test_a_list_is_read_however_it_is_written(read, text):
    assert read(text) == ["aten::add", "mul"]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".csv", "operator,supported\naten::add,yes\naten::sin,no\n"),
        (".csv", "aten::add,1\naten::sin,0"),
        (".csv", "0,aten::add,True\n1,aten::sin,False"),
        (".csv", "sep=;\nOur NPU;;\n;;\nid;Op Name;Status\n1;aten::add;Done\n2;aten::sin;"),
        (".csv", 'Supported?,Schema\nY,"aten::add(Tensor a, Tensor b) -> Tensor"\nN,aten::sin'),
        (".csv", "operator,missing\naten::add,no\naten::sin,yes"),
        (".csv", 'op,note,supported\naten::add,"slow,\nsee ""#3""",yes\naten::sin,,no'),
        (".csv", "op,note,supported\naten::add,see #12,yes\naten::sin,,no  # soon"),
        (".md", "|Op|PR|Done|\n|-|-|-|\n| **aten::add** | #7 | yes |\n| [aten::sin](s.md) || no |"),
        (".tsv", "aten::add\tsupported\naten::sin\tnot supported"),
        (".txt", "aten::add yes\naten::sin (not supported)"),
        (".txt", "aten::add\n!aten::sin"),
        (".txt", "Supported:\n  aten::add\nNot supported:\n  aten::sin"),
        (".md", "| Op | Status |\n|---|---|\n| `aten::add` | \u2705 |\n| `aten::sin` | \u274c |"),
        (".md", "- [x] aten::add\n- [ ] aten::sin"),
        (".md", "# Done\n* aten::add\n# Missing\n* aten::sin"),
        (".json", '{"aten::add": true, "aten::sin": false}'),
        (".json", '{"supported": ["aten::add"], "unsupported": ["aten::sin"]}'),
        (".json", '[["aten::add", true], ["aten::sin", false]]'),
        (".json", '{"ops": {"aten::add": {"supported": true}, "aten::sin": {"supported": 0}}}'),
        (
            ".jsonl",
            '{"op": "aten::add", "supported": true}\n{"op": "aten::sin", "supported": null}',
        ),
        (".yaml", "- name: aten::add\n  status: implemented\n- name: aten::sin\n  status: planned"),
        ("", "aten::add: yes\naten::sin: no"),
    ],
)
def test_what_a_file_marks_as_missing_is_not_supported(read, suffix, text):
    assert read(text, suffix) == ["aten::add", "!aten::sin"]


def test_operators_that_look_like_other_words_stay_operators(read):
    names = ["not", "and", "NoOp", "aten::full", "full", "aten.*", "*_backward", "*"]
    assert read("\n".join(names)) == names
    assert read("add, full, mul") == ["add", "full", "mul"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("op,supported\naten::add,partial", "line 2 says 'partial', which is neither yes nor no"),
        ("op,cpu,npu\naten::add,yes,no", "line 2 says 'no' under 'npu'. Name the column"),
        ("aten::add,yes,no", "line 1 does not say whether aten::add is supported"),
        ("aten::add\naten::sin,no", "line 1 does not say whether aten::add is supported"),
        ('op,ok\nadd,"yes\n"\nsub / mul,yes', "line 4 has 'sub / mul' in place of one operator's"),
        ("add,yes\nadd,no", "add is listed both as supported and as unsupported"),
        ('{"aten::add": "soon"}', "aten::add says 'soon'"),
        ('{"aten::add": []}', "aten::add has nothing under it"),
        ('["aten::add", "mul"', "is not valid JSON or YAML"),
        ("[" * 100_000, "nested too deeply"),
        ("a: b\nops: &all [*all]", "nested too deeply|not valid JSON or YAML"),
        ("PK\0\0\3", "is not text"),
    ],
    ids=lambda value: value[:30],
)
def test_an_unclear_file_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("text", ["", "# none yet\n", "[]", "operator,supported\n"])
def test_an_empty_list_names_nothing(read, text):
    assert read(text) == []
