"""Records the operators that code runs. Each framework has the module of its name here."""

import contextlib
import importlib
import importlib.util
from collections import Counter
from collections.abc import Iterator


@contextlib.contextmanager
def recording(framework: str | None) -> Iterator[Counter[str]]:
    """Count, by name, the operators that this thread runs inside the block.

    The code runs eagerly as ever. A framework without operators, such as NumPy, records none.
    """
    ran: Counter[str] = Counter()
    adapter = f"{__name__}.{framework}"
    if importlib.util.find_spec(adapter):
        with importlib.import_module(adapter).counting(ran):
            yield ran
    else:
        yield ran
