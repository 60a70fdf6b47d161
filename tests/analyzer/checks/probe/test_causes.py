import pytest

from everycall.analyzer.checks.probe.causes import explain


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Could not guard on data-dependent expression Eq(u0, 1) (unhinted: Eq(u0, 1)).",
            "RuntimeError: Could not guard on data-dependent expression ...",
        ),
        (
            "Attempted boolean conversion of traced array with shape bool[].\nThe error occurred",
            "RuntimeError: Attempted boolean conversion of traced array with shape ...",
        ),
        (
            'in user code:\n\n    File "a.py", line 3, in f  *\n        return x.numpy()\n\n'
            "    AttributeError: 'SymbolicTensor' object has no attribute 'numpy'\n",
            "AttributeError: 'SymbolicTensor' object has no attribute 'numpy'",
        ),
        (
            "CppCompileError: C++ compile error\n\nCommand:\ng++ a.cpp -O3\n\nOutput:\n"
            "a.cpp: In function 'void kernel()':\na.cpp:16:31: error: no match for 'operator*'\n",
            "RuntimeError: no match for 'operator*'",
        ),
        (
            "RuntimeError when making fake tensor call\n  Explanation: Dynamo failed to run a node "
            "with fake tensors: call_function f(2): got ValueError('data is missing. Why')",
            "RuntimeError: data is missing",
        ),
        (
            "backend='inductor' raised:\nLoweringException: no lowering: aten.foo.default",
            "LoweringException: no lowering: aten.foo.default",
        ),
        (
            "Detected unsupported operations when trying to compile graph __inference_f_8[] on "
            "XLA_CPU_JIT: Cumsum (No registered 'Cumsum' OpKernel for XLA_CPU_JIT devices",
            "RuntimeError: Detected unsupported operations when trying to compile graph ... on "
            "XLA_CPU_JIT (Cumsum)",
        ),
        (
            "Consider annotating your code using torch._check*(). Could not guard on u0 > 1",
            "RuntimeError: Could not guard on ...",
        ),
        (
            "function <unknown> traced for jit returned a value of type <class 'function'>.",
            "RuntimeError: function ... traced for jit returned a value of type ...",
        ),
        (
            "Exception from src/inference/src/cpp/core.cpp:117:\n"
            "Check 'false' failed at src/plugins/intel_cpu/src/node.cpp:92:\n"
            "While validating node 'opset1::Add Add_9 (x[0]:boolean[2])':\n"
            "Arguments cannot have boolean element type (argument element type: boolean).\n",
            "RuntimeError: Arguments cannot have boolean element type ...",
        ),
        (
            'false INTERNAL ASSERT FAILED at "/pytorch/torch/csrc/jit/ir.cpp":615, please report '
            "a bug to PyTorch. We don't have an op for aten::mul",
            "RuntimeError: We don't have an op for aten::mul",
        ),
        (
            'is_ok INTERNAL ASSERT FAILED at "/pytorch/tracer.cpp":61, please report a bug to '
            "PyTorch. ",
            "RuntimeError: is_ok INTERNAL ASSERT FAILED in tracer.cpp",
        ),
        ("It has no such element type: bool", "RuntimeError: It has no such element type: bool"),
        ("", "RuntimeError"),
    ],
)
def test_a_cause_leaves_out_wrappers_and_particulars(text, cause):
    assert explain(RuntimeError(text))[0] == cause
