import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.environments import Library, find_library, read_libraries
from everycall.lib_scraping.environments.libraries import parse_libraries
from everycall.lib_scraping.errors import InputError

CLEAN = """\
# My list - kept by hand
# alpha - [torch, jax] - github:org/alpha
# pinned until the next release - see github:org/alpha for news
alpha>=1  # why
-e git+https://example.com/org/beta.git#egg=beta
--find-links https://example.com/wheels

# gamma - [] - github:org/gamma.py
gamma[extra]
"""
PARSED = [
    Library(
        "alpha",
        ("torch", "jax"),
        "org/alpha",
        (
            "alpha>=1",
            "-e git+https://example.com/org/beta.git#egg=beta",
            "--find-links https://example.com/wheels",
        ),
    ),
    Library("gamma", (), "org/gamma.py", ("gamma[extra]",)),
]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" - ", " \u2013 ").encode("cp1252"),
        CLEAN.replace("\n", " \t\n  ").replace(" - ", "  -\t").encode(),
        CLEAN.replace("[torch, jax] - github:", "[Torch,JAX] - GitHub: ").encode(),
        CLEAN.replace("--find-links ", "--find-links \\\n    ").encode(),
    ],
    ids=["clean", "bom-crlf", "utf-16", "dashes", "spaces", "case", "continued"],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "list.txt").write_bytes(content)
    assert read_libraries(tmp_path / "list.txt") == PARSED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the list has no header"),
        ("alpha", "line 1: 'alpha' comes before any header"),
        ("\n# a - [torch - github:o/a", "line 2: this header is not in the form"),
        ("# a - torch - github:o/a", "line 1: this header is not in the form"),
        ("# a - [caffe] - github:o/a", "line 1: there is no framework named caffe"),
        ("# a - [] - github:o/a\n\na b c", "line 3: 'a b c' is not a pip requirement"),
        ("# a - [] - github:o/a\n--fnd-links x", "line 2: --fnd-links is not an option"),
        ("# a - [] - github:o/a\n# A - [] - github:o/a", "line 2: A is listed twice"),
        ("# a-b - [] - github:o/a", "line 1: 'a-b' is not a library name"),
    ],
)
def test_an_error_names_its_line(text, message):
    with pytest.raises(InputError, match=f"^list.txt, {message}"):
        parse_libraries(text, "list.txt")


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.sampled_from([*CLEAN.split(" "), "\n", "\\", "#", "@", ";"])).map(" ".join))
def test_any_text_is_read_or_refused_by_line(text):
    try:
        libraries = parse_libraries(text, "list.txt")
    except InputError as error:
        assert str(error).startswith("list.txt, line ")
    else:
        rewritten = "\n".join(line for lib in libraries for line in (lib.header, *lib.requirements))
        assert [lib.name for lib in parse_libraries(rewritten, "")] == [
            lib.name for lib in libraries
        ]


def test_the_command_prints_the_shipped_list(everycall):
    listed = {item["name"]: item for item in json.loads(everycall("libraries", "--json").stdout)}
    assert " ".join(listed) == "torch jax tensorflow numpy keras kornia einops optax flax"
    assert listed["optax"] == {
        "name": "optax",
        "frameworks": ["jax"],
        "github": "google-deepmind/optax",
        "requirements": ["optax"],
    }
    assert "arogozhnikov/einops" in everycall("libraries").stdout


def test_dotted_and_unlisted_names_find_a_section():
    assert find_library("jax.numpy").github == "jax-ml/jax"
    assert find_library("unlisted.sub") == Library("unlisted", requirements=("unlisted",))
