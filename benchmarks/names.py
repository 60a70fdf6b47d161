"""List a namespace's public functions and classes, with none of everycall's code.

    PYTHON_WITH_THE_LIBRARY benchmarks/names.py optax [--below] [--methods] > optax.txt

An object is listed once, under the first path at which it is met. Whether it can be called at all,
or only on a GPU, is not asked.
"""

import argparse
import contextlib
import importlib
import inspect
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType


def modules(namespace: str, below: bool) -> Iterator[ModuleType]:
    pending = [namespace]
    for name in pending:
        with contextlib.suppress(ImportError), contextlib.redirect_stdout(sys.stderr):
            module = importlib.import_module(name)
            yield module
            inside = pkgutil.iter_modules(getattr(module, "__path__", ())) if below else ()
            public = (each.name for each in inside if not each.name.startswith(("_", "test")))
            pending += [f"{name}.{each}" for each in public]


def names(namespace: str, below: bool, methods: bool) -> list[str]:
    root, found = namespace.partition(".")[0], dict[int, str]()
    for module in modules(namespace, below):
        for name in getattr(module, "__all__", None) or dir(module):
            thing = getattr(module, name, None)
            is_own = str(getattr(thing, "__module__", None) or root).partition(".")[0] == root
            is_callable = callable(thing) and not inspect.ismodule(thing)
            if name.startswith("_") or not (is_own and is_callable) or id(thing) in found:
                continue
            path = found[id(thing)] = f"{module.__name__}.{name}"
            for key, member in vars(thing).items() if methods and inspect.isclass(thing) else ():
                if not key.startswith("_") and inspect.isroutine(member):
                    found.setdefault(id(member), f"{path}.{key}")
    return sorted(found.values())


if __name__ == "__main__":
    sys.path.pop(0)  # the benchmarks beside this file must not hide a library's modules
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace")
    parser.add_argument("--below", action="store_true", help="its sub-packages too")
    parser.add_argument("--methods", action="store_true", help="those that each class defines")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("\n".join(names(options.namespace, options.below, options.methods)))
