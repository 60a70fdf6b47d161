import pytest

from everycall.lib_scraping.catalog.labels import Labels
from everycall.lib_scraping.catalog.model import Sample, TensorInfo
from everycall.lib_scraping.errors import InputError


def sample(name, dtype, *varies):
    inputs = (TensorInfo((2,), dtype),)
    return Sample("torch", "f(x)", (), name=name, inputs=inputs, varies=varies)


SAMPLES = [
    sample("a", "complex64", "values:nan-first"),
    sample("b", "bfloat16", "dtype:bfloat16", "layout:channels-last"),
    sample("c", "float16", "option:dim"),
]


@pytest.mark.parametrize(
    ("keep", "leave_out", "taken"),
    [
        ([], ["complex"], "bc"),
        ([], ["float16"], "ab"),
        ([], ["dtype:*16"], "a"),
        ([], ["NaN, layout"], "c"),
        (["dtype:complex", "option"], [], "ac"),
        (["*16"], ["channels-last"], "c"),
    ],
)
def test_a_word_a_label_or_a_pattern_chooses_samples(keep, leave_out, taken):
    assert "".join(each.name for each in filter(Labels(keep, leave_out).takes, SAMPLES)) == taken


def test_a_mistyped_label_is_named_and_cannot_leave_out_everything():
    said = []
    with pytest.raises(InputError, match="leave no sample"):
        Labels(keep=["flaot16"]).announce(SAMPLES, said.append)
    assert said == ["Warning: no sample has the label flaot16."]


def test_a_new_call_gets_only_the_dtypes_that_are_supported():
    dtypes = ["dtype:float32", "dtype:float64", "dtype:complex64"]
    assert Labels(leave_out=["complex,float64"]).among(dtypes) == ["dtype:float32"]
    assert Labels(keep=["float"]).among(dtypes) == dtypes[:2]
    assert Labels(keep=["layout"]).among(dtypes) == dtypes
