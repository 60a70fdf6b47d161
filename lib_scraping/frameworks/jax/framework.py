"""JAX, with Flax's two kinds of module."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from everycall.lib_scraping.calls.names import already_loaded
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.frameworks.base import Abilities, Framework, ModuleCall
from everycall.lib_scraping.frameworks.jax.spelling import JaxSpelling

_KEY = "jax.random.key(0)"
_MESH = "jax.sharding.Mesh(jax.devices(), 'x')"


class Jax(JaxSpelling, Framework):
    name = "jax"
    oldest_version = (0, 4, 36)
    tensor_types = ("jax.Array",)
    module_types = ("flax.linen.Module", "flax.nnx.Module")
    aliases = {"jnp": "jax.numpy"}
    customary_names = {"lax": "jax.lax", "nn": "flax.linen", "nnx": "flax.nnx"}
    variables = {"JAX_PLATFORMS": "cpu"}
    search_variables = {
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "JAX_TRACEBACK_FILTERING": "off",
        # Compiling is most of a try's cost, and a proof would repeat it for every seed.
        "JAX_COMPILATION_CACHE_DIR": "$HOME/jax-cache",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
    }
    assigning = "{0}.at[{1}].set({2})"
    channels_last = True
    tries = 150
    sample_tries, compiles_each_try = 120, True
    slow_to_start = True
    parts = ("backends", "operators", "profiler")
    backends = {
        "jit": Abilities(batches=True),
        "vmap": Abilities(),
        "grad": Abilities(gradients=False),
    }
    backend_variables = {
        "JAX_COMPILATION_CACHE_DIR": "$CACHE/jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
    }
    device_variables = {
        "JAX_PLATFORMS": "",
        "JAX_DEFAULT_DEVICE": "cpu",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    import_line = "import jax"
    rows, float64_block = "{0}[jnp.array({1})]", "jax.enable_x64()"
    vmap, shapes_of = "jax.vmap({0})({1})", "jax.eval_shape({0}, {1})"
    compiler = "jax"
    operator_prefixes = ("jax.lax.", "lax.")
    special_values = {
        r"^rngs$": [Code("flax.nnx.Rngs(0)"), Code(_KEY)],
        r"(^|_)(key|rng|prng)$|prngkey|keyarray": [Code(_KEY)],
        r"sharding": [Code("jax.sharding.SingleDeviceSharding(jax.devices()[0])")],
        r"mesh$": [Code(_MESH)],
        r"(^|_|\.)device$": [Code("jax.devices()[0]")],
        r"devices$": [Code("jax.devices()")],
        r"partitionspec|(^|_)p?specs?$": [Code("jax.sharding.PartitionSpec()")],
        r"jaxpr$": [
            Code("jax.make_jaxpr(jnp.sin)(1.0)"),
            Code("jax.make_jaxpr(jnp.sin)(1.0).jaxpr"),
        ],
        r"(^|_|\.)ref$": [Code("jax.new_ref(jnp.ones((2, 3)))")],
        r"treedef": [Code("jax.tree.structure([1, 2])")],
        r"avals?$|shape_?dtype": [
            Code("jax.core.ShapedArray((2, 3), jnp.float32)"),
            Code("jax.ShapeDtypeStruct((2, 3), jnp.float32)"),
        ],
        r"^axis_name": [(), "x"],
        r"(^|_)init(ializer|_fn)?$": [Code("jax.nn.initializers.ones")],
    }
    special_tensors = {
        r"bcoo|sparse matri": ["jax.experimental.sparse.BCOO.fromdense({})"],
        r"(on|be|expected) an? \W?ref\b": ["jax.new_ref({})"],
        r"bcsr": ["jax.experimental.sparse.BCSR.fromdense({})"],
    }

    @contextlib.contextmanager
    def compiling_quickly(self) -> Iterator[None]:
        """XLA's older emitters take half the time. `XLA_FLAGS` would abort where they are gone."""
        compiler = sys.modules["jax._src.compiler"]
        usual = compiler.compile_or_get_cached

        def quick(*arguments: Any, **named: Any) -> Any:
            options = arguments[3]
            given = options.env_option_overrides
            options.env_option_overrides = [*given, ("xla_cpu_use_fusion_emitters", False)]
            with contextlib.suppress(Exception):
                return usual(*arguments, **named)
            options.env_option_overrides = given
            return usual(*arguments, **named)

        vars(compiler)["compile_or_get_cached"] = quick
        try:
            yield
        finally:
            vars(compiler)["compile_or_get_cached"] = usual

    def elements_made(self, call: Callable[[], Any]) -> int:
        traced: int | None = self.part("operators").elements_made(call)
        return super().elements_made(call) if traced is None else traced

    def is_finite(self, tensor: Any) -> bool:
        jax = self.module
        jax.block_until_ready(tensor)
        return jax.dtypes.issubdtype(tensor.dtype, jax.dtypes.extended) or super().is_finite(tensor)

    def module_call(self, module: Any) -> ModuleCall:
        if isinstance(module, already_loaded("flax.linen.Module") or ()):
            return ModuleCall(module.__call__, "init_with_output", (_KEY,))
        return ModuleCall(module.__call__)

    def settings(self) -> dict[str, object]:
        tracing = sys.modules["jax._src.core"].trace_ctx
        return {**self.module.config.values, "trace": (id(tracing.trace), id(tracing.axis_env))}

    def has_computed(self) -> bool:
        return bool(sys.modules["jax._src.xla_bridge"].backends_are_initialized())


ADAPTER = Jax()
