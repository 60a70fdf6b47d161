import pytest

from everycall.lib_scraping import catalog
from everycall.lib_scraping.catalog.journal import Record, journal_in
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workflow import plan

HOUR = 3600


def took(results, library, seconds, callables=100):
    costs = {f"{library}.f{n}": seconds / callables for n in range(callables)}
    catalog.save(catalog.Catalog(library=library, entries={}, seconds=costs), "", results / library)


@pytest.mark.parametrize("wanted", ["", " ", "None", "all"])
def test_by_default_every_library_is_scraped(wanted):
    assert {"torch", "kornia", "optax"} < set(plan.choose_libraries(wanted, None))


@pytest.mark.parametrize(("wanted", "name"), [(" Kornia ", "kornia"), ("Torch.nn", "torch.nn")])
def test_a_library_is_spelled_as_in_the_list(wanted, name):
    assert plan.choose_libraries(wanted, None) == [name]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("korina", r"not in the library list.*choose from kornia"),
        ("torch; id", "not in the library list"),
        ("torch./../x", "not a library name"),
    ],
)
def test_a_name_outside_the_list_is_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        plan.choose_libraries(wanted, None)


def test_shards_follow_the_last_runs_cost(tmp_path):
    for library, seconds in (("torch", 60), ("large", 1.9 * HOUR), ("huge", 99 * HOUR)):
        took(tmp_path, library, seconds)
    took(tmp_path, "few", 9 * HOUR, callables=2)
    counts = plan.count_shards(["torch", "large", "huge", "few", "new", "jax"], tmp_path)
    assert counts == {"torch": 1, "large": 4, "huge": 16, "few": 2, "new": 1, "jax": 4}


def test_an_unfinished_library_gets_more_shards(tmp_path):
    (tmp_path / "lib").mkdir()
    for name in "abcde":
        entry = catalog.Entry(name=name, kind="class", status="failed")
        journal_in(tmp_path / "lib").add(Record("", entry, HOUR / 2))
    assert plan.count_shards(["lib"], tmp_path) == {"lib": 5}


def test_the_matrix_stays_within_githubs_limit(tmp_path):
    large = [f"large{n}" for n in range(20)]
    for library in large:
        took(tmp_path, library, 99 * HOUR, callables=20)
    counts = plan.count_shards([*large, "small"], tmp_path)
    assert (sum(counts.values()), set(counts.values())) == (256, {1, 12, 13})


def test_a_damaged_catalog_does_not_stop_the_plan(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/catalog.json").write_text("{")
    assert plan.count_shards(["lib"], tmp_path) == {"lib": 1}
