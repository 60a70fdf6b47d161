"""Conventions that one library set. They are tried on every library, since others imitate them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from everycall.lib_scraping.calls.names import attribute_of
from everycall.lib_scraping.calls.program import Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code, Tensor, Value
from everycall.lib_scraping.frameworks.spelling import Spelling

PARAMETERS: tuple[tuple[str, Sequence[Value]], ...] = (
    # jax.lax
    (r"\w*dimension_numbers", [(((1,), (1,)), ((), ())), ("NHWC", "HWIO", "NHWC"), None]),
    # jax.lax and tf.pad
    (r"paddings|crops|padding_config", [[[0, 0], [0, 0]], [[0, 0]], [(0, 0, 0), (0, 0, 0)]]),
    # tf.nn
    (r"ksizes?", [2, (1, 2, 2, 1), (2, 2)]),
    # einops
    (r"pattern", ["a b -> b a", "a b", "a"]),
)


def better_than_default(parameter: Parameter) -> dict[str, Value]:
    """Build models without downloading weights, and make random transforms always act."""
    name, default = parameter.name, parameter.default
    if default is True and re.search("pretrained|download", name):  # torchvision
        return {name: False}
    if name == "weights" and isinstance(default, str) and default == "imagenet":  # Keras
        return {name: None}
    is_chance = name == "p" and type(default) is float and default == 0.5  # kornia
    return {name: 1.0} if is_chance and "appl" in parameter.doc else {}


def optimizer_steps(result: object, code: str, spelling: Spelling) -> list[Step]:
    """optax: a pair of `init` and `update` is a functional optimizer, which works in `update`."""
    if not all(callable(attribute_of(result, name)) for name in ("init", "update")):
        return []
    weights = Tensor((3,), fill="ones")
    state = Code(f"{code}.init({spelling.spell(weights)})")
    return [
        Step(callee, Signature(tuple(Parameter(n, "positional") for n in arguments)), arguments)
        for callee, arguments in (
            (".update", {"updates": weights, "state": state, "params": weights}),
            (".init", {"params": weights}),
        )
    ]


def learns_from_examples(step: Step) -> bool:
    """optax: an optimizer's example computes a gradient first, which is long and adds nothing."""
    return step.callee != ".update"


def shows_arguments_for(shown: Step, wanted: Step) -> bool:
    """Flax: an example's `.init` shows the arguments for `.init_with_output`."""
    is_shorter = bool(shown.callee and (wanted.callee or "").startswith(shown.callee))
    return is_shorter or shown.callee == wanted.callee
