"""What is read from docs: shapes, parameters and examples."""

import typing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.examples.written import Script
from everycall.lib_scraping.probe.search.guess import shapes
from everycall.lib_scraping.probe.signatures import docstrings
from everycall.lib_scraping.probe.signatures.annotations import from_annotation
from everycall.lib_scraping.probe.signatures.read import signatures_of


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("the input image with shape :math:`(B, C, H, W)`.", (1, 3, 8, 8)),
        (r"tensor of shape :math:`(\text{minibatch} \times C_{in} \times iW)`", (1, 3, 8)),
        ("4-D with shape `[batch, in_height, in_width, depth]`", (1, 8, 8, 3)),
        ("matrices of shape (*, 3, 3)", (1, 3, 3)),
        ("Expected a Bx4x4 tensor", (1, 4, 4)),
        ("with shape (B, H/2, W+1)", (1, 4, 9)),
        ("in the range [0, 1], between (1, 2), as (x, y) (int, optional)", None),
    ],
)
def test_shapes_are_read_as_people_write_them(text, shape):
    assert [shapes.fill_in(p) for p in shapes.patterns_in(text)] == ([shape] if shape else [])


@pytest.mark.parametrize(
    "doc",
    [
        "Args:\n    size (int): how\n        many\nReturns:\n    size: other",
        "Parameters\n----------\nsize : int\n    how many",
        ":param size: how many\n:type size: int",
    ],
    ids=["google", "numpy", "sphinx"],
)
def test_each_docstring_style_gives_a_type_and_text(doc):
    entry = docstrings.parameter_entries(doc)["size"]
    assert (entry.type, "how many" in entry.text, "other" in entry.text) == ("int", True, False)


def test_a_builtin_without_a_signature_is_read_from_its_header():
    (signature,) = signatures_of(__import__("math").log)
    assert [parameter.name for parameter in signature.parameters if parameter.required] == ["x"]


def test_annotations_are_read_from_objects_and_from_text_that_cannot_be_evaluated():
    assert from_annotation(typing.Literal["a", "b"], {}).detail == ["a", "b"]
    optional = from_annotation("Optional[Sequence[torch.Tensor]]", {})
    assert [member.kind for member in optional.members] == ["list", "none"]
    assert optional.members[0].items[0].admits("tensor")
    jaxtyped = from_annotation("Float[Array, '*batch n 3']", {})
    assert shapes.fill_in(shapes.patterns_in(jaxtyped.detail)[0]) == (1, 8, 3)


def reduced(doc, name="fractions.Fraction", kind="class"):
    script = Script(reduce.statements_in(doc), name, kind, {"Fraction": name}.get)
    return list(dict.fromkeys(map(reduce.written_out, script.slices())))


@pytest.mark.parametrize(
    ("doc", "call"),
    [
        (">>> a, b = 1, 2\n>>> a = a + b\n>>> Fraction(a, b)\nFraction(3, 2)", "(1 + 2, 2)"),
        (">>> import math as m\n>>> print(Fraction(\n>>>     m.pi))", "(math.pi)"),
        ("```python\nfrom fractions import Fraction as F\nx = F(1, 2)\n```", "(1, 2)"),
        (
            "Example::\n\n    def f(v: int):\n        return v\n    Fraction(f(1))\n",
            "((lambda v: v)(1))",
        ),
        (">>> this is not Python\n>>> Fraction(never_defined)", "(never_defined)"),
    ],
)
def test_an_example_becomes_one_expression(doc, call):
    assert reduced(doc) == [f"fractions.Fraction{call}"]


FRAGMENTS = [
    ">>> ",
    "... ",
    "```",
    "::\n\n",
    "\n",
    "    ",
    "x",
    " = ",
    "(",
    ")",
    "[",
    "]",
    ",",
    ": ",
]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, "Fraction", "Fraction(x)", "*", "3", "def f():"])))
def test_any_docstring_can_be_read(parts):
    doc = "".join(parts)
    assert all(syntax.parse(call) for call in reduced(doc))
    assert all(name.islower() or name[0].isdigit() for name in docstrings.parameter_entries(doc))
    assert all(len(shapes.fill_in(p)) <= shapes.MAX_RANK for p in shapes.patterns_in(doc, True))
