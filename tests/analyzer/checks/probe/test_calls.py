from types import FunctionType

from everycall.analyzer.checks.probe.tracing import tracing


def original():
    return 1


def test_a_renamed_copy_of_a_function_counts_as_the_original():
    code = original.__code__.replace(co_name="Sub.forward", co_qualname="Sub.forward")
    with tracing("lib") as calls:
        FunctionType(code, {"__name__": "lib.base"})()
    assert list(calls) == [("", "lib.base.original")]
