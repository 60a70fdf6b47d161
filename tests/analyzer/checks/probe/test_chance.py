import numpy as np

from everycall.analyzer.checks.probe import chance


def test_a_small_empty_array_holds_the_filler_and_not_what_was_freed_before():
    np.zeros(4)
    chance.fill_kept_blocks(17)
    assert np.empty(4).tobytes() == bytes([17] * 32)
