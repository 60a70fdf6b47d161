"""The files of the output folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from everycall.analyzer.callgraph.model import CallGraph
from everycall.analyzer.callgraph.queries import by_module
from everycall.analyzer.callgraph.render.data import attribute_log, level_log, to_json
from everycall.analyzer.callgraph.render.drawing import to_dot, to_svg
from everycall.analyzer.callgraph.render.page import to_html
from everycall.analyzer.callgraph.settings import Format, Settings
from everycall.lib_scraping.files import replace_files

_RENDERERS: dict[Format, Callable[[CallGraph], str | bytes]] = {
    "json": to_json,
    "dot": to_dot,
    "svg": to_svg,
    "html": to_html,
}


def write_files(graph: CallGraph, settings: Settings, folder: Path) -> list[Path]:
    """Write all the files or none, and return their paths."""
    contents = {
        folder / name: content if isinstance(content, bytes) else content.encode()
        for name, content in _files(graph, settings)
    }
    replace_files(contents)
    return list(contents)


def _files(graph: CallGraph, settings: Settings) -> Iterator[tuple[str, str | bytes]]:
    for kind in settings.formats:
        yield f"{graph.name}.{kind}", _RENDERERS[kind](graph)
    if settings.ext or settings.attribute_dump:
        log = attribute_log(graph, settings.attribute_dump, show_hidden=settings.show_hidden)
        yield f"func_level/{graph.name}_attr.log", log
    for part in by_module(graph).values() if settings.ext else [graph]:
        log = level_log(part, settings.max_level, show_hidden=settings.show_hidden)
        yield f"func_level/{part.name}_func_level.log", log
        for kind in settings.formats if settings.ext else ():
            if kind != "html":
                yield f"modules/{part.name}.{kind}", _RENDERERS[kind](part)
