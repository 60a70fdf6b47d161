import os
from pathlib import Path

import pytest

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import decode, replace_files

TEXT = "# caf\u00e9 \u2013 \u201cquoted\u201d\nlib.f('\u00b5')\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    assert decode(TEXT.replace("\n", line_end).encode(encoding)) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_is_read(encoding):
    text = "x = 1\n" * 100_000 + "# caf\u00e9\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    ["", "\u00e9", '<meta charset="windows-1252">\u00e9', "# coding: cp1252\n\u00e9", "a\0\u00e9"],
)
def test_valid_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_target_is_written(tmp_path, exists):
    if exists:
        (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    replace_files({tmp_path / "link": b"new"})
    assert (tmp_path / "link").is_symlink()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "link": "new",
        "real": "new",
    }


def test_a_file_keeps_its_mode(tmp_path):
    (tmp_path / "private").touch(0o600)
    replace_files({tmp_path / "private": b"new"})
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    replace_files({tmp_path / "pipe": b"new"})
    assert os.read(reader, 9) == b"new"
    assert (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_an_open_file_is_written_where_it_stands(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"1")
        replace_files({Path(f"/dev/fd/{log.fileno()}"): b"2"})
        log.write(b"3")
    assert (tmp_path / "log").read_text() == "123"


def test_a_link_to_itself_is_refused_and_nothing_changes(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match="loop: Too many levels"):
        replace_files({tmp_path / "first": b"new", tmp_path / "loop": b"new"})
    assert [file.name for file in tmp_path.iterdir()] == ["loop"]
