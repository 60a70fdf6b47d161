import json
import shutil
import sys

import pytest
from msgspec.structs import replace

import everycall as api
from everycall.lib_scraping import catalog
from everycall.lib_scraping.catalog.merge import merge
from everycall.lib_scraping.catalog.model import Shard
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.llm.memory import ANSWERS, Memory

# `area` and `zoom` need objects whose own entries fall in other shards.
SOURCE = """
import numpy as np

__version__ = "1.0"

class Box:
    def __init__(self, side: int):
        self.side = side

    def grow(self, by: int):
        return Box(self.side + by)

class Window:
    def __init__(self, box: Box):
        self.box = box

def area(window: Window):
    return window.box.side**2

def broken():
    raise RuntimeError("never works")

def norm(x: np.ndarray):
    return x / np.abs(x).sum()

def zoom(box: Box, x: np.ndarray):
    return x * box.side
"""


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    (folder / "src").mkdir()
    (folder / "src/boxes.py").write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "src"))
        for out, shard in (("whole", None), ("1", (1, 3)), ("2", (2, 3)), ("3", (3, 3))):
            api.scrape("boxes", out=folder / out, python=sys.executable, shard=shard)
    return folder


@pytest.fixture
def shards(scraped, tmp_path):
    return [shutil.copytree(scraped / index, tmp_path / index) for index in "123"]


def alter(out, **changes):
    catalog.save(replace(catalog.load(out / "boxes"), **changes), "", out / "boxes")


def test_three_shards_give_what_one_run_gives(everycall, scraped, shards, tmp_path):
    done = everycall("merge", *reversed(shards), "--out", tmp_path / "out", "--json")
    assert [(each["verified"], each["total"]) for each in json.loads(done.stdout)] == [(6, 7)]
    assert all(catalog.load(shard / "boxes").entries for shard in shards)
    merged, whole = (folder / "boxes" for folder in (tmp_path / "out", scraped / "whole"))
    assert catalog.load(merged).seconds.keys() == catalog.load(whole).seconds.keys()
    assert replace(catalog.load(merged), seconds={}) == replace(catalog.load(whole), seconds={})
    for name in ("boxes.dil", "boxes_non_tensor.dil", "requirements.txt"):
        assert (merged / name).read_bytes() == (whole / name).read_bytes()


def test_a_missing_shard_is_named(everycall, shards, tmp_path):
    done = everycall("merge", shards[0], shards[2], "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "boxes is missing shard 2/3" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": "2.0"}, r"different versions of boxes: 1\.0 in .*1/boxes, and 2\.0 in"),
        ({"environment": "other"}, "different packages or code"),
        ({"shard": Shard(2, 3, "other")}, "divide boxes differently"),
        ({"shard": None}, "missing shard 2/3.*2/boxes holds a whole catalog"),
        ({"library": "../boxes"}, "not a library name"),
    ],
)
def test_shards_that_do_not_belong_together_are_refused(shards, tmp_path, changes, message):
    alter(shards[1], **changes)
    with pytest.raises(InputError, match=message):
        merge(shards, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_shard_given_twice_counts_once_unless_the_two_differ(shards, tmp_path):
    twin = shutil.copytree(shards[0], tmp_path / "twin")
    (merged,) = merge([*shards, twin / "boxes"], tmp_path / "out")
    assert len(merged.entries) == 7
    alter(twin, entries={})
    with pytest.raises(InputError, match="same shard of boxes with different entries"):
        merge([*shards, twin], tmp_path / "out")


def test_the_answers_that_each_shard_paid_for_are_pooled(shards, tmp_path):
    for shard in shards[1:]:
        memory = Memory(shard / "boxes")
        memory.add("inherited", "old")
        memory.add(shard.name, "new")
    merge(shards, tmp_path / "out")
    memory = Memory(tmp_path / "out/boxes")
    assert [memory.get(question) for question in ("inherited", "2", "3")] == ["old", "new", "new"]
    assert (tmp_path / "out/boxes" / ANSWERS).read_text().count("inherited") == 1


def test_a_whole_catalog_is_not_mixed_with_shards(scraped, shards, tmp_path):
    with pytest.raises(InputError, match=r"not a shard\. Leave it out"):
        merge([*shards, scraped / "whole"], tmp_path / "out")


def test_libraries_that_were_not_sharded_come_along_if_all_copies_agree(shards, tmp_path):
    other = catalog.Catalog(library="other", entries={})
    for shard in shards:
        catalog.save(other, "other==1\n", shard / "other")
    assert [each.library for each in merge(shards, tmp_path / "out")] == ["boxes", "other"]
    catalog.save(replace(other, version="2"), "other==2\n", shards[2] / "other")
    with pytest.raises(InputError, match="different whole catalogs of other"):
        merge(shards, tmp_path / "out")


def test_a_folder_without_a_catalog_says_why(shards, tmp_path):
    (shards[0] / "boxes/catalog.json").unlink()
    with pytest.raises(InputError, match=r"There is no catalog\.json"):
        merge(shards, tmp_path / "out")
    (shards[0] / "boxes/journal.jsonl").touch()
    with pytest.raises(InputError, match="has not finished"):
        merge(shards, tmp_path / "out")
