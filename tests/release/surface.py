"""Prints every command, flag, public name and keyword of the everycall that runs this."""

import importlib
import inspect

import click

from everycall import cli


def commands(command=cli.everycall, path="everycall"):
    yield path
    for option in command.params:
        yield from (f"{path} {flag}" for flag in option.opts if flag.startswith("-"))
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), f"{path} {name}")


def python_api():
    for part in ("", ".checks", ".graph", ".passes", ".traces"):
        module = importlib.import_module(f"everycall{part}")
        for name in module.__all__:
            path, thing = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isfunction(thing):
                keywords = inspect.signature(thing).parameters.values()
                yield from (f"{path}({p.name})" for p in keywords if p.kind != p.VAR_KEYWORD)
            elif not issubclass(thing, Exception):
                yield from (f"{path}.{member}" for member in dir(thing) if member[0] != "_")


def surface():
    return sorted({*commands(), *python_api()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
