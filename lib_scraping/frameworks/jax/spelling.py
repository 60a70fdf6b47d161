"""How Jax code makes a tensor."""

import ast
import itertools
import re

from everycall.lib_scraping.calls.values import Shape
from everycall.lib_scraping.frameworks.numpy.spelling import drawn_around_zero
from everycall.lib_scraping.frameworks.spelling import Spelling, sizes

_FROM_NUMPY = re.compile(
    r"jnp\.array\(np\.random\.(?:rand(?P<normal>n)?\((?P<sizes>\d+(?:, \d+)*)\)"
    r"|randint\(0, 2, (?P<integers>\([\d, ]+\))\))\)"
)


class JaxSpelling(Spelling):
    prefix = "jnp"
    # Those of 64 bits exist only under a global setting.
    dtypes = ("float32", "float16", "bfloat16", "complex64", "int32", "int8", "uint8", "bool")

    def random(self, shape: Shape, dtype: str) -> str:
        # jax.random would compile a generator for every new shape, at 0.1 s each.
        drawn = f"randint(0, 2, {shape})" if "int" in dtype else f"rand({sizes(shape)})"
        return self.constant(f"np.random.{drawn}", dtype)

    def signed(self, shape: Shape, dtype: str) -> str:
        return self.constant(drawn_around_zero(shape, dtype), dtype)

    def natively(self, code: str) -> str:
        keys = (f"jax.random.key({number})" for number in itertools.count(1))

        def drawn(match: re.Match[str]) -> str:
            if match["integers"]:
                return f"jax.random.randint({next(keys)}, {match['integers']}, 0, 2)"
            maker = "normal" if match["normal"] else "uniform"
            return f"jax.random.{maker}({next(keys)}, {ast.literal_eval(match['sizes'] + ',')})"

        return _FROM_NUMPY.sub(drawn, code)

    def on_device(self, code: str, device: str) -> str:
        return f"jax.device_put({code}, jax.devices({device!r})[0])"
