"""What holds across all commands, and across the pages that describe them."""

import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import pytest

from everycall import cli
from everycall.passes import Node, Recorder

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(command=cli.everycall, path=()):
    yield path, command
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*path, name))


COMMANDS = dict(commands())


def lines_in(text):
    """The commands in some text, less synopses with their `[OPTIONAL]` parts."""
    found = re.findall(r"(?m)(?:^ *|`|\$ (?:\.venv/bin/)?)everycall ([a-z][^`\n#>]*)", text)
    return [shlex.split(line) for line in found if not re.search(r"\[-|\.\.\.|^\w+ \w+ the ", line)]


def assert_is_understood(words):
    path = max((path for path in COMMANDS if tuple(words[: len(path)]) == path), key=len)
    assert path, f"there is no command {words[0]}"
    command = COMMANDS[path]
    command.make_parser(click.Context(command, **command.context_settings)).parse_args(
        words[len(path) :]
    )


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_every_help_has_an_example_of_its_own_command(path):
    examples = lines_in(COMMANDS[path].help.partition("Example:")[2])
    assert any(tuple(words[: len(path)]) == path for words in examples)
    for words in examples:
        assert_is_understood(words)


def test_a_flag_takes_the_same_kind_of_value_in_every_command():
    forms = defaultdict(set)
    for command in COMMANDS.values():
        for option in (each for each in command.params if isinstance(each, click.Option)):
            for flag in option.opts:
                forms[flag].add((option.is_flag, option.multiple, option.metavar))
    assert {flag: kinds for flag, kinds in forms.items() if len(kinds) > 1} == {}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_real_commands_and_links(page):
    text = page.read_text()
    code = re.findall(r"(?s)```.*?```|`[^`]+`", text)
    for words in lines_in("\n".join(code)):
        assert_is_understood(words)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (file or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w-]", "", each.replace(" ", "-")) for each in headings]


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "everycall", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    imported = set(re.findall(r"(?m)\| +(\w+)$", done.stderr))
    assert "click" in imported
    assert not imported & {"rich", "msgspec", "requests", "jinja2", "werkzeug", "pygraphviz"}


def test_a_name_that_the_terminal_cannot_encode_is_escaped(everycall, tmp_path):
    for run, model in (("a", "m"), ("b", "zoë")):
        with Recorder(tmp_path, run=run, model=model) as recorder:
            recorder.record("add", {}, {"x": Node("input")})
    done = everycall("passes", "compare", tmp_path, "a", "b", env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1
    assert "zo\\xeb is only in b" in done.stdout
