"""This fails when the private hook by which `vary` hurries XLA moves, or its option goes."""

import subprocess

from tests.conftest import ROOT

SCRIPT = """
import jax
from jax._src import compiler
from everycall.lib_scraping.frameworks import BY_NAME

seen, usual = [], compiler.compile_or_get_cached

def spy(*arguments):
    seen.append(len(arguments[3].env_option_overrides))
    assert seen != [1, 1], "as a jax does that lacks the option"
    return usual(*arguments)

compiler.compile_or_get_cached = spy
with BY_NAME["jax"].compiling_quickly():
    assert float(jax.numpy.negative(1.0)) == -1
    assert float(jax.numpy.abs(-2.0)) == 2
jax.numpy.sin(0.0)
print(seen)
"""


def test_a_quick_compilation_works_or_gives_way_to_the_usual_one(frameworks_python):
    done = subprocess.run([frameworks_python, "-c", SCRIPT], cwd=ROOT, capture_output=True)
    assert done.stdout == b"[1, 1, 0, 0]\n", done.stderr
