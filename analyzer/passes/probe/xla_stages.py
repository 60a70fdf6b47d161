"""XLA under jax: switches off each HLO pass that changes the module, in turn."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from unittest import mock

import jax
from jax.experimental.compilation_cache import compilation_cache

from everycall.analyzer.passes.probe import hlo
from everycall.analyzer.passes.probe.stages import Attempt


def attempts(run: Callable[[], object]) -> list[Attempt]:
    # A module that is found in the cache goes through no pass.
    jax.config.update("jax_enable_compilation_cache", False)
    compilation_cache.reset_cache()
    with tempfile.TemporaryDirectory() as folder:
        with _options(xla_dump_to=folder, xla_dump_hlo_pass_re=".*"):
            run()
        names = hlo.changing_passes(folder)
    return [Attempt(name, "without") for name in names]


def arranged(attempt: Attempt) -> contextlib.AbstractContextManager[None]:
    return _options(xla_disable_hlo_passes=hlo.as_option([attempt.stage]))


@contextlib.contextmanager
def _options(**options: str) -> Iterator[None]:
    with mock.patch.object(jax, "jit", functools.partial(jax.jit, compiler_options=options)):
        yield
