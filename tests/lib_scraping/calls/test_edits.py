import pytest

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.parse import parse_program
from everycall.lib_scraping.calls.values import Code, Numbers, Tensor, Written

FIRST, SECOND = (0, "#0"), (0, "#1")


def call(first, second):
    return parse_program("f(a, b)").set_all({FIRST: first, SECOND: second})


@pytest.mark.parametrize(
    ("edit", "shapes"),
    [
        (edits.size(-1, 6), [(1, 3, 6), (6,)]),
        (edits.size(-1, 6, old=4), [(1, 3, 6), (3,)]),
        (edits.size(1, 5), [(1, 5, 4), (3,)]),
        (edits.batch(), [(2, 3, 4), (3,)]),
        (edits.rank(1), [(2, 1, 3, 4), (2, 3)]),
        (edits.rank(-1, at_end=True), [(1, 3), ()]),
        (edits.number(3, 7), [(1, 7, 4), (7,)]),
        (edits.shape((2, 2)).like(dtype="int64"), [(1, 3, 4), (2, 2)]),
    ],
)
def test_an_edit_reaches_the_tensors_that_it_applies_to(edit, shapes):
    edited = edit(call(Tensor((1, 3, 4)), [Tensor((3,), "int64")]))
    assert [edited[FIRST].shape, edited[SECOND][0].shape] == shapes


def test_an_edit_can_be_kept_to_some_arguments():
    edited = edits.dtype("bool")(call(Tensor((2,)), Tensor((2,))), [SECOND])
    assert (edited[FIRST].dtype, edited[SECOND].dtype) == ("float32", "bool")


def test_a_larger_batch_loses_nobodys_code():
    program = call(Tensor((1, 2), fill=Written("make()", (1, 2), "float32")), 1)
    assert edits.batch()(program) == program


def test_a_cut_keeps_the_elements_of_the_slice():
    edited = edits.cut(-1, 3, range(1, 3))(call(Tensor((2, 3), fill=Numbers((*range(6),))), 3))
    assert (edited[FIRST], edited[SECOND]) == (Tensor((2, 2), fill=Numbers((1, 2, 4, 5))), 3)


def test_a_number_changes_in_code_but_not_in_its_strings_or_indices():
    edited = edits.number(3, 8)(call(Code("Net(3, name='a 3, b', to=x[3])"), (3, 3.0)))
    assert edited[FIRST] == Code("Net(8, name='a 3, b', to=x[3])")
    assert repr(edited[SECOND]) == "(8, 3.0)"


def test_a_step_is_put_in():
    program = parse_program("Net()(x)")
    longer = edits.with_step(program, 1, ".to", Code("half"))
    assert [step.callee for step in longer.steps] == ["Net", ".to", ""]
