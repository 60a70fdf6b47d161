import numpy as np

from everycall.lib_scraping.probe.vary.tracing import Tracer


def clipped(x):
    return np.where(x > 1, 1, x)


def test_each_way_of_a_condition_on_elements_is_a_branch():
    tracer, where = Tracer(__file__.__eq__), np.where

    def arcs(*numbers):
        tracer.reset()
        with tracer.tracing({"numpy.where": 0}):
            assert clipped(np.array(numbers)).max() <= 1
        return tracer.arcs

    assert arcs(0.5) == arcs(0.1, 0.2) != arcs(3)
    assert arcs(0.5, 3) == arcs(0.5) | arcs(3)
    assert np.where is where
