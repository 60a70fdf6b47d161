"""Runs the code that a result holds back until someone iterates, awaits or enters it."""

import inspect
import itertools
from collections.abc import Coroutine, Sequence
from typing import Any

_FIRST_ITEMS = 3


def forced(results: Sequence[Any]) -> Any:
    """What the last of a call's results yields. Raises whatever its body raises."""
    *earlier, result = results
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        result = _run(_awaited(result))
    if inspect.isgenerator(result) or type(result) in (map, zip, filter):
        return list(itertools.islice(result, _FIRST_ITEMS))
    # A method that returns its own object, as `start` may, has not made a context manager.
    if not any(result is other for other in earlier):
        if _has(result, "__aenter__"):
            _run(_entered(result))
        elif _has(result, "__enter__"):
            with result:
                pass
    return result


def _run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    import asyncio  # slow to import, and few libraries need it

    return asyncio.run(coroutine)


def _has(result: object, method: str) -> bool:
    """In Python code only: entering a file would close it, and entering a lock may wait."""
    return inspect.isfunction(inspect.getattr_static(type(result), method, None))


async def _awaited(result: Any) -> Any:
    if not inspect.isasyncgen(result):
        result = await result
    if not inspect.isasyncgen(result):
        return result
    items = []
    async for item in result:
        items.append(item)
        if len(items) == _FIRST_ITEMS:
            break
    return items


async def _entered(manager: Any) -> None:
    async with manager:
        pass
