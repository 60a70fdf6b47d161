"""The library list, and the interpreter in which each library runs."""

from everycall.lib_scraping.environments.choose import environment_for, interpreter_for
from everycall.lib_scraping.environments.freeze import Environment
from everycall.lib_scraping.environments.libraries import Library, find_library, read_libraries

__all__ = [
    "Environment",
    "Library",
    "environment_for",
    "find_library",
    "interpreter_for",
    "read_libraries",
]
