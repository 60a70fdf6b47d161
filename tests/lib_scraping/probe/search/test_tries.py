"""Which calls a search declines to run."""

from everycall.lib_scraping.calls.program import Program, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Tensor
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.search.tries import Tries


class Mute(Plain):
    def spell(self, value):
        raise AssertionError("writing out millions of strings takes minutes")


def test_a_call_that_is_too_large_is_not_even_written_out():
    words = Tensor((32,) * 5, "string")
    call = Program((Step("len", Signature((Parameter("words"),)), {"words": words}),))
    tries = Tries(Target("builtins.len", "function"), None, Mute(), budget=10, doubtful=False)
    assert tries.attempt(call) is None
    assert tries.budget == 10
