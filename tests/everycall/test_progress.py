"""What long work tells in a log."""

import re

from everycall.cli import _progress


def test_the_time_that_is_left_ends_with_the_time_limit(capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_SECONDS_BETWEEN_LINES", -1)
    with _progress.Meter(time_limit=90) as meter:
        meter.begin(10**9, 0)
        for name in "abc":
            meter.advance(name)
    assert re.search(r"3/1,000,000,000, c, 0:01:\d\d left", capsys.readouterr().err)
