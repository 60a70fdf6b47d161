"""A run never takes away good work unasked."""

import shutil

import pytest

import everycall
from everycall.cli._scrape_view import print_summary, summarise
from everycall.lib_scraping import locks
from everycall.lib_scraping.catalog.journal import journal_in
from everycall.lib_scraping.catalog.merge import merge
from tests.packages import bare_environment, write_package

pytestmark = pytest.mark.slow

MAGIC = "def magic(word):\n    assert sum(map(ord, word)) == 1108\n"
FILES = {
    "lib/__init__.py": "def one(): ...\ndef two(): ...\n",
    "lib/sub.py": MAGIC,
}
HINTED = "magic('abracadabra')"


class Library:
    """One of its calls comes from a hint, and no search would find it again."""

    def __init__(self, folder, python):
        self.source, self.python = write_package(folder / "source", FILES), python
        self.out, self.folder = folder / "result", folder / "result/lib"

    def scrape(self, *names, **options):
        if names:
            options["names"] = self.source / "names.txt"
            options["names"].write_text("\n".join(names))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(self.source))
            return everycall.scrape("lib", **{"out": self.out, "python": self.python, **options})


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    library = Library(folder, bare_environment(folder / "venv")[0])
    (folder / "hints.txt").write_text(f"lib.sub.{HINTED}")
    assert len(library.scrape(hints=folder / "hints.txt").verified) == 3
    return library


@pytest.fixture
def lib(first, tmp_path):
    shutil.copytree(first.out, tmp_path / "result")
    return Library(tmp_path, first.python)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("import not_installed", "its module failed to import"),
        ("import os; os.abort()", "its module failed to import"),
        ("def magic(word):\n    import not_installed", "needs another package"),
        ("", None),
    ],
)
def test_a_call_outlives_a_passing_fault(lib, capsys, fault, reason):
    write_package(lib.source, {"lib/sub.py": fault})
    broken = lib.scrape()
    assert getattr(broken.entries.get("lib.sub.magic"), "reason", None) == reason
    assert [call.code for call in broken.unverified["lib.sub.magic"]] == [HINTED]
    print_summary(summarise(broken, lib.folder))
    assert "not verified this time: 1 (lib.sub.magic)" in capsys.readouterr().out

    write_package(lib.source, FILES)
    mended = lib.scrape()
    assert (mended.entries["lib.sub.magic"].calls[0].code, mended.unverified) == (HINTED, {})


def test_an_empty_package_folder_leaves_the_catalog_as_it_is(lib, first):
    for name in FILES:
        (lib.source / name).unlink()
    with pytest.raises(everycall.InputError, match="lib has no callables"):
        lib.scrape()
    assert everycall.load(lib.folder) == everycall.load(first.folder)


def test_fresh_with_names_forgets_those_names_only(lib):
    assert len(lib.scrape("lib.one", fresh=True).verified) == 3
    catalog = lib.scrape("lib.sub.magic", fresh=True)
    assert [entry.name for entry in catalog.verified] == ["lib.one", "lib.two"]


def test_a_run_over_some_names_leaves_a_stopped_runs_journal(lib):
    with pytest.raises(everycall.StoppedError):
        lib.scrape(time_limit=0.001)
    lib.scrape("lib.two")
    assert [record.entry.name for record in journal_in(lib.folder).lines] == ["lib.one"]


@pytest.mark.parametrize("has_catalog", [True, False])
def test_shards_in_one_folder_replace_neither_its_catalog_nor_each_other(lib, has_catalog):
    whole = everycall.load(lib.folder)
    if not has_catalog:
        shutil.rmtree(lib.out)
    shards = [lib.scrape(shard=(index, 2)) for index in (1, 2)]
    assert everycall.load(lib.folder) == (whole if has_catalog else shards[0])
    summary = summarise(shards[1], lib.folder)
    assert summary["shard"] == {"index": 2, "count": 2}
    assert everycall.load(summary["folder"]) == shards[1]

    (merged,) = merge([lib.out], lib.out)
    assert everycall.load(lib.folder) == merged
    assert (merged.shard, merged.entries.keys()) == (None, whole.entries.keys())
    assert not (lib.folder / "shards").exists()


def test_merge_waits_for_a_running_scrape_and_keeps_the_calls_that_it_replaces(lib, tmp_path):
    lib.scrape(out=tmp_path / "other")
    before = everycall.load(lib.folder)
    with locks.owning(lib.folder), pytest.raises(everycall.InputError, match="Another run"):
        merge([tmp_path / "other"], lib.out)
    assert everycall.load(lib.folder) == before
    (merged,) = merge([tmp_path / "other"], lib.out)
    assert [call.code for call in merged.unverified["lib.sub.magic"]] == [HINTED]
