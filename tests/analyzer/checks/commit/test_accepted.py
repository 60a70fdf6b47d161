import pytest

from everycall.analyzer.checks.commit.accepted import Accepted
from everycall.analyzer.checks.commit.edits import compare
from everycall.analyzer.checks.model import Change
from everycall.lib_scraping.errors import InputError
from tests.packages import write_package

FOUND = {"name": "p.f", "kind": "values", "code": "f(1)", "edit": "abc123", "names": ("p.f",)}


@pytest.fixture
def accepts(tmp_path):
    texts = {"old": "def g(x: int): return x + 1", "new": "def g(x: int): return x + 2"}
    edits = compare(*({"p.py": write_package(tmp_path, {s: t}) / s} for s, t in texts.items()))

    def judge(text, merged=(), **changed):
        (tmp_path / "intended.txt").write_bytes(text.encode())
        accepted = Accepted(tmp_path / "intended.txt", is_updated=False)
        return accepted.accepts(Change(**FOUND | changed), edits.functions, merged)

    return judge


@pytest.mark.parametrize("text", ["p.f abc123 values", "\ufeffp.f\tABC123,Values # why\r\n\r\n"])
def test_a_line_accepts_one_kind_of_change_of_one_edit(accepts, text):
    assert accepts(text)
    assert not accepts(text, kind="raises") and not accepts(text, edit="abc124")
    assert not accepts(text, names=("p.f", "p.other"), function="p.g")


def test_a_pattern_accepts_all(accepts):
    assert accepts("p.*  # values", ["p.*  # values"], kind="raises")


def test_a_line_of_an_earlier_release_accepts_its_own_edit(accepts):
    assert accepts("p.g 80037a  # values", function="p.g")
    assert not accepts("p.g 000000  # values", function="p.g")


def test_such_a_line_without_digits_accepts_no_later_edit(accepts):
    line = "p.f  # values"
    assert accepts(line)
    assert not accepts(line, [line]) and not accepts(line, function="p.g")


def test_a_line_that_makes_no_sense_is_refused(accepts):
    with pytest.raises(InputError, match="line 2"):
        accepts("p.f\np.f abc123 sideways")
