import contextlib
import stat
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workflow import archive
from tests.lib_scraping.workflow.github_server import zipped


def unpack(folder, content):
    (folder / "a.zip").write_bytes(content if isinstance(content, bytes) else zipped(content))
    return archive.unpack(folder / "a.zip", folder / "out")


def tree(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


def link():
    member = zipfile.ZipInfo("lib/link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize("name", ["../x", "lib/../../x", "/x", "..\\x", link()])
def test_one_unsafe_name_refuses_the_whole_zip(tmp_path, name):
    unpack(tmp_path, {"lib/catalog.json": "old"})
    with pytest.raises(InputError, match="could lead outside"):
        unpack(tmp_path, {"lib/catalog.json": "new", name: "x"})
    assert tree(tmp_path / "out") == {"lib/catalog.json": "old"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.zip", "out"]


def test_hidden_files_are_not_unpacked(tmp_path):
    unpack(tmp_path, {".git/config": "", "lib/.lock": "", "lib/a": "a"})
    assert tree(tmp_path / "out") == {"lib/a": "a"}


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_UNPACKED_BYTES"])
def test_a_zip_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 1)
    with pytest.raises(InputError, match="unpacks to more than"):
        unpack(tmp_path, {"a": "a", "b": "b"})


def test_a_library_is_replaced_whole_and_the_old_one_is_set_aside(tmp_path):
    unpack(tmp_path, {"lib/catalog.json": "mine", "lib/journal.jsonl": "mine", "other/a": "a"})
    assert unpack(tmp_path, {"lib/catalog.json": "theirs"}) == ["lib"]
    assert unpack(tmp_path, {"lib/catalog.json": "theirs"}) == []
    assert tree(tmp_path / "out") == {
        "lib/catalog.json": "theirs",
        "other/a": "a",
        ".replaced/lib/catalog.json": "mine",
        ".replaced/lib/journal.jsonl": "mine",
    }


def test_a_link_in_the_results_folder_is_not_written_through(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/lib").symlink_to(tmp_path / "elsewhere")
    unpack(tmp_path, {"lib/a": "a"})
    assert (tree(tmp_path / "elsewhere"), (tmp_path / "out/lib/a").read_text()) == ({}, "a")


WHOLE = zipped({"lib/catalog.json": "content " * 20, "run.json": "{}"})


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(WHOLE) - 1), st.binary(max_size=3))
def test_a_damaged_zip_gives_a_message_or_the_right_content(tmp_path_factory, at, patch):
    folder = tmp_path_factory.mktemp("damaged")
    with contextlib.suppress(InputError):
        unpack(folder, WHOLE[:at] + patch + WHOLE[at + 1 :])
    assert set(tree(folder / "out").values()) <= {"content " * 20, "{}"}
