import contextlib
import os
import pickle

import dill
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import everycall
from everycall.lib_scraping import catalog
from everycall.lib_scraping.catalog import (
    Catalog,
    Entry,
    TensorInfo,
    VerifiedCall,
    dil_file,
    journal,
    json_file,
)
from everycall.lib_scraping.journal import parse

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)

RELU = VerifiedCall(
    "torch", "relu(torch.rand(3))", ("lib", "torch"), "signature", (TensorInfo((3,), "float32"),)
)
SAMPLE = Catalog(
    library="lib",
    version="1.0",
    entries={
        entry.name: entry
        for entry in (
            Entry(name="lib.relu", kind="function", status="verified", calls=(RELU,)),
            Entry(
                name="lib.C",
                kind="class",
                status="verified",
                calls=(VerifiedCall(None, "C()", ("lib",)),),
            ),
            Entry(
                name="lib.C.m",
                kind="method",
                status="verified",
                calls=(VerifiedCall(None, "C().m()", ("lib",)),),
            ),
            Entry(name="lib.bad", kind="function", status="failed", reason="crashed"),
        )
    },
)


def test_dill_reads_both_files_in_the_promised_layout(tmp_path):
    catalog.save(SAMPLE, "", tmp_path)
    relu = {"code": "relu(torch.rand(3))", "imports": ["lib", "torch"]}
    assert dill.loads((tmp_path / "lib.dil").read_bytes()) == {
        "torch": {"function": {"lib.relu": relu}, "class": {}}
    }
    assert dill.loads((tmp_path / "lib_non_tensor.dil").read_bytes()) == {
        "function": {},
        "class": {"lib.C": {"code": "C()", "imports": ["lib"]}},
    }


def test_load_gives_back_what_was_saved(tmp_path):
    catalog.save(SAMPLE, "", tmp_path)
    assert everycall.load(str(tmp_path)) == SAMPLE


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_bare_dil_written_by_dill_opens(tmp_path, protocol):
    layer = {"function": {"lib.f": {"code": "f(x)", "imports": ["lib"]}}, "class": {}}
    (tmp_path / "lib.dil").write_bytes(dill.dumps({"torch": layer, "jax": layer}, protocol))
    calls = everycall.load(tmp_path / "lib.dil").entries["lib.f"].calls
    assert [(call.framework, call.code) for call in calls] == [("torch", "f(x)"), ("jax", "f(x)")]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_dil_that_would_run_code_is_refused(tmp_path, protocol):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "lib.dil").write_bytes(pickle.dumps({"torch": Trap()}, protocol))
    with pytest.raises(everycall.InputError, match="could run code"):
        everycall.load(tmp_path / "lib.dil")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("lib.dil", b"", "damaged"),
        ("lib.dil", pickle.dumps(["a"]), "not laid out as"),
        ("lib.dil", b"\x80\x02}r\xff\xff\xff\x7f.", "memo index"),
        ("catalog.json", b"{", "not a catalog"),
        ("catalog.json", b'{"format": 99}', "Upgrade everycall"),
        ("catalog.json", b'{"x":' + b"[" * 100_000, "not a catalog"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(everycall.InputError, match=message):
        everycall.load(tmp_path)


@quick
@given(st.data())
def test_a_damaged_dil_is_read_or_refused(data):
    content = bytearray(dil_file.encode(SAMPLE)[0])
    for _ in range(3):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(everycall.InputError):
        assert all(entry.calls for entry in dil_file.decode(bytes(content), "lib.dil"))


@quick
@given(st.text(min_size=1), st.text(), st.lists(st.text(), max_size=3).map(tuple))
def test_any_text_survives_both_formats(name, code, imports):
    entry = Entry(
        name=name, kind="class", status="verified", calls=(VerifiedCall("jax", code, imports),)
    )
    made = Catalog(library="lib", entries={name: entry})
    assert json_file.decode(json_file.encode(made), "") == made
    assert dil_file.decode(dil_file.encode(made)[0], "") == [entry]


@quick
@given(st.integers(0, 2000))
def test_a_journal_cut_anywhere_gives_its_whole_records(cut):
    records = [journal.Record("run", entry, 0.5) for entry in SAMPLE.entries.values()]
    content = b"".join(msgspec.json.encode(record) + b"\n" for record in records)
    assert parse(content[:cut], journal.Record) == records[: content[: cut + 1].count(b"\n")]
