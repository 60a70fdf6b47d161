import pytest

from lib_scraping.files import decode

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
