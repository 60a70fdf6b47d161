"""Tries against the types that an operator's schema enforces."""

import pytest

from everycall.lib_scraping.calls.program import Program, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type
from everycall.lib_scraping.calls.values import Code, Tensor
from everycall.lib_scraping.probe.search.schemas import accepts, conformed

INDICES = Type("tensor", dtypes=("int32", "int64"))
HANDLE = Type("tensor", dtypes=("resource",))
STRIDES = Type("list", (Type("int"),), shortest=2)


def call_with(type_, value, is_enforced=True):
    signature = Signature((Parameter("x", type=type_),), is_enforced=is_enforced)
    return Program((Step("f", signature, {"x": value}),))


def test_a_tensor_gets_a_dtype_that_is_allowed():
    assert conformed(call_with(INDICES, Tensor((2,))))[0, "x"] == Tensor((2,), "int32")
    assert conformed(call_with(INDICES, Tensor((2,), "int64")))[0, "x"].dtype == "int64"


@pytest.mark.parametrize(
    ("type_", "fitting", "refused"),
    [
        (INDICES, (1, 2), 0.5),
        (INDICES, Code("make()"), Tensor((2,), wrap="sparse({})")),
        (HANDLE, Tensor((2,), wrap="Variable({}).handle"), Tensor((2,))),
        (Type("tensor", dtypes=("float32", "variant")), Tensor((2,)), "a"),
        (STRIDES, (1, 1), (1,)),
        (STRIDES, [1, 2], [1, "a"]),
        (Type("dtype"), Code("tf.int32"), Tensor(())),
        (INDICES, Code("make()"), Code("tf.int32")),
        (Type("choice", detail=["SAME"]), Code("'SAME'"), Code("2")),
        (Type("callable"), Code("traced()"), Code("lambda x: x")),
    ],
)
def test_only_what_the_schema_would_refuse_is_left_untried(type_, fitting, refused):
    assert conformed(call_with(type_, fitting))[0, "x"] == fitting
    assert conformed(call_with(type_, refused)) is None
    assert accepts(type_, fitting) and not accepts(type_, refused)
    assert conformed(call_with(type_, refused, is_enforced=False))[0, "x"] == refused
