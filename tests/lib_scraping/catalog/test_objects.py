import numpy as np

from everycall import Call, Sample


def test_a_call_gives_its_function_and_arguments_the_same_each_time():
    code = "clip(np.random.rand(3), 0, a_max=0.5)"
    call = Call("numpy", code, ("numpy",), setup=("import numpy as np", "from numpy import clip"))
    function, (values, low), kwargs = call.objects()
    assert (function, low, kwargs) == (np.clip, 0, {"a_max": 0.5})
    assert (
        values.tolist() == call.objects().args[0].tolist() != call.objects(seed=1).args[0].tolist()
    )


def test_the_steps_before_the_last_are_made():
    code = "[obj := Counter('ab'), obj.update('b')][0].most_common(1)"
    sample = Sample(None, code, ("collections",), name="collections.Counter.most_common")
    function, args, kwargs = sample.objects()
    assert function(*args, **kwargs) == [("b", 2)]
