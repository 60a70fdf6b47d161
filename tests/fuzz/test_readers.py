"""The inputs that fuzzing starts from, and what it has found."""

import pytest

from everycall.analyzer.callgraph.settings import read_settings
from everycall.lib_scraping.catalog import dil_file
from everycall.lib_scraping.environments.libraries import parse_libraries
from everycall.lib_scraping.errors import InputError
from tests.fuzz.readers import READERS


@pytest.mark.parametrize("name", READERS)
def test_each_readers_promises_hold_of_every_start_of_its_seeds(name):
    function, seeds = READERS[name]
    for seed in seeds:
        for length in range(len(seed), -1, -3):
            function(seed[:length])


def test_an_empty_continued_line_leaves_no_gap():
    (library,) = parse_libraries("# one - []\n--find-links \\\n \\\n wheels/", "list")
    assert library.requirements == ("--find-links wheels/",)


def test_a_comment_after_a_backslash_is_refused():
    with pytest.raises(InputError, match=r"line 2: a \\ continues a line only at its very end"):
        parse_libraries("# one - []\n--find-links wheels \\  # why\none", "list")


def test_a_dil_with_half_a_surrogate_pair_is_refused():
    with pytest.raises(InputError, match="damaged"):
        dil_file.decode(b"(dVtorch\n(dVfun\\ud800\n(dss.", "lib.dil")


def test_a_tilde_that_names_no_user_is_part_of_the_path(tmp_path):
    (tmp_path / "graph.toml").write_text('ext = "~nobody-at-all/a.py"')
    assert read_settings(tmp_path / "graph.toml").ext == tmp_path / "~nobody-at-all/a.py"


def test_a_path_with_a_nul_is_refused(tmp_path):
    (tmp_path / "graph.toml").write_text('ext = "a\\u0000.py"')
    with pytest.raises(InputError, match="NUL"):
        read_settings(tmp_path / "graph.toml")
