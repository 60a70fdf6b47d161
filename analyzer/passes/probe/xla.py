"""jax: XLA's own dump of the module after every HLO pass, for the CPU."""

import functools
import tempfile
from typing import Any

import jax

from everycall.analyzer.passes.probe import hlo
from everycall.analyzer.passes.probe.timeline import Timeline
from everycall.lib_scraping.probe.run.subjects import Subject


def compile_subject(subject: Subject, timeline: Timeline) -> None:
    timeline.note = f"jax {jax.__version__}, XLA for the CPU"
    static = [at for at, value in enumerate(subject.inputs) if isinstance(value, (bool, int, str))]
    lowered = jax.jit(lambda *inputs: subject.function(*inputs), static_argnums=static).lower(
        *subject.inputs
    )
    steps = _compile(lowered, [])
    # XLA takes exact names and ignores wrong ones, so a first compilation finds them.
    if disabled := {name for name, _ in steps if timeline.is_disabled(name)}:
        steps = _compile(lowered, sorted(disabled))
    parse = functools.lru_cache(maxsize=1)(hlo.parse)
    timeline.start(parse(steps[0][1]))
    for name, text in steps:
        ran = name != "pipeline-start"
        timeline.add(name if ran else "between-pipelines", parse(text), ran=ran)


def _compile(lowered: Any, disabled: list[str]) -> list[tuple[str, str]]:
    """Each pass, with the module's text after it."""
    with tempfile.TemporaryDirectory() as folder:
        # ".*" would dump only after the passes that claim to have changed something.
        options = {"xla_dump_to": folder, "xla_dump_hlo_pass_re": ".+"}
        if disabled:
            options["xla_disable_hlo_passes"] = hlo.as_option(disabled)
        lowered.compile(compiler_options=options)
        texts: dict[str, str] = {}
        read = ((name, path.read_text()) for name, path in hlo.dumps(folder))
        return [(name, texts.setdefault(text, text)) for name, text in read]
