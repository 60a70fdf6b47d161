"""Signatures and annotations of live objects, the same on every Python.

From 3.14 on, annotations are evaluated when they are first read, and all of an object's fail if one
names something that is imported for type checkers only. Here that one becomes a `ForwardRef`.
"""

import inspect
import sys
from typing import Any

from everycall.lib_scraping.calls.names import attribute_of

if sys.version_info >= (3, 14):
    from annotationlib import Format, get_annotations

    def inspect_signature(target: Any) -> inspect.Signature:
        return inspect.signature(target, annotation_format=Format.FORWARDREF)

    def annotations_of(target: Any) -> dict[str, Any]:
        try:
            return get_annotations(target, format=Format.FORWARDREF)
        except Exception:
            return {}

else:
    inspect_signature = inspect.signature

    def annotations_of(target: Any) -> dict[str, Any]:
        own = vars(target) if isinstance(target, type) else None
        found = own.get("__annotations__") if own else attribute_of(target, "__annotations__")
        return found if isinstance(found, dict) else {}


def is_class_level(cls: type, attribute: str) -> bool:
    """Whether a method is a class method or a static one, also after `cls.f = jit(cls.f)`."""
    raw = inspect.getattr_static(cls, attribute, None)
    if isinstance(raw, (classmethod, staticmethod)):
        return True
    inner = attribute_of(raw, "__wrapped__")
    if inspect.ismethod(inner):
        return isinstance(inner.__self__, type)
    if inspect.isfunction(raw) or not inspect.isfunction(inner):
        return False
    code = inner.__code__
    return bool(code.co_argcount) and code.co_varnames[0] != "self"
