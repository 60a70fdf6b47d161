import gzip
import json
import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from everycall.analyzer.traces.analyse import operator_tree
from everycall.analyzer.traces.analyse.profile import analyze
from everycall.analyzer.traces.read import chrome, stream, threads
from everycall.analyzer.traces.read.repair import repair
from everycall.lib_scraping.errors import InputError

pytestmark = pytest.mark.slow

QUICK = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('ab"\\{}[]:, \né😀'),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["ph", "name", "a", '"', "}"]), inner, max_size=3)
    ),
    max_leaves=10,
)


@pytest.fixture(params=[300, stream.PIECE_BYTES], ids=["small pieces", "one piece"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "PIECE_BYTES", request.param)

    def analyze_bytes(data):
        (tmp_path / "trace").write_bytes(data)
        return analyze(tmp_path / "trace")

    return analyze_bytes


@pytest.fixture
def clean(trace):
    trace.gpu_step(1, layer="NAME").gpu_step(2, at=2000, layer="NAME")
    for event in trace.events:
        event["args"] = {"note": "VALUE", **event["args"]}
    return trace.text().encode()


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        (b'a"b', "an unescaped quote"),
        (b'a", "b', "an unescaped quote"),
        (b'{"stage": "prefill", "size": 3}', "an unescaped quote"),
        (rb"C:\Users\new\train.py(3): f", "an unescaped backslash"),
        (b"C:\\work\\", "an unescaped backslash"),
        (b"two\nlines\t\x01", "a control character"),
        (b"caf\xe9", "invalid UTF-8"),
    ],
)
def test_a_name_that_was_not_escaped_reads_as_if_it_had_been(read, clean, name, fault):
    escaped = json.dumps(name.decode(errors="replace")).encode()
    profile = read(clean.replace(b"NAME", name))
    assert profile.steps == read(clean.replace(b'"NAME"', escaped)).steps
    assert profile.warnings == [f"Invalid JSON was repaired: {fault}."]


@pytest.mark.parametrize(
    "value",
    [
        *(b"inf", b"-inf", b"nan", b"-nan(ind)", b"NaN", b"", b'["a"b", inf]', b"[1,]"),
        *(b"None", b"True", b"undefined", b"N/A", b"default pg", b"c10::Half", b"<unknown>"),
        *(b"information", b"nullptr", b"0x7f3a", b"1.#INF", b"007", b"2.17.1", b"[cpu, cuda:0]"),
    ],
)
def test_an_invalid_value_changes_no_figure(read, clean, value):
    profile = read(clean.replace(b'"VALUE"', value))
    assert profile.steps == read(clean).steps
    assert [warning.split(":")[0] for warning in profile.warnings] == ["Invalid JSON was repaired"]


def test_a_bare_word_is_read_as_its_text_and_never_costs_an_event(read, clean):
    bare = clean.replace(b'"dtype": "Float"', b'"dtype": Float').replace(b'"NAME"', b"NAME")
    loss = b'"name": "aten::mse_loss", '
    profile = read(bare.replace(loss, loss + b'"args": {"Sequence number": unknown}, '))
    assert profile.steps == read(clean).steps
    assert profile.warnings == ["Invalid JSON was repaired: a bare word."]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.decode().encode("utf-16-be"),
        lambda data: json.dumps(json.loads(data), indent=2).replace("\n", "\r\n").encode(),
        lambda data: json.dumps(json.loads(data), sort_keys=True, separators=",:").encode(),
        lambda data: json.dumps(json.loads(data)["traceEvents"]).encode(),
        lambda data: re.sub(rb'"(ts|dur)": ([\d.]+)', rb'"\1": "\2"', data),
        lambda data: data[:-1] + b', "samples": [{"ph": "X", "ts": 1, "dur": 9}, {"name": "x"}]}',
        lambda data: gzip.compress(data),
        lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]) + bytes(9),
    ],
)
def test_another_way_of_saving_reads_the_same(read, clean, resave):
    profile = read(resave(clean))
    assert (profile.steps, profile.warnings) == (read(clean).steps, [])


def test_the_profiler_itself_writes_what_is_repaired(loops_log):
    [file] = (loops_log / "loops.quoted").iterdir()
    [outer] = analyze(file).steps[0].threads[0].children
    assert outer.name.startswith('say "hi" to C:')
    assert [call.name for call in outer.children] == ["aten::sin"]


@pytest.mark.parametrize("compress", [bytes, lambda data: gzip.compress(data, 0)])
def test_a_cut_file_gives_what_it_has_and_says_so(read, clean, compress):
    data = compress(clean)
    profile = read(data[: data.index(b"ProfilerStep#2")])
    assert profile.steps == [replace(read(clean).steps[0], complete=False)]
    assert "cut short" in profile.warnings[-1]


@pytest.mark.parametrize("damage", [b'{"ph": "X", "ts": [], "dur": 1}', b'{"ph": "X"', b"<<<<<<<"])
def test_an_event_that_cannot_be_mended_is_counted_and_the_rest_are_read(read, clean, damage):
    at = clean.index(b'{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#2"')
    profile = read(clean[:at] + damage + b",\n" + clean[at:])
    assert profile.steps == read(clean).steps
    assert profile.warnings == ["Events that could not be read were left out: 1."]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "empty"),
        (b'{"nodes": []}', "not a Chrome trace"),
        (b"\x89PNG\r\n", "not a Chrome trace"),
        (b"\x1f\x8b rubbish", "gzip data"),
        (b'{"traceEvents": []}', "no events"),
        (b'{"traceEvents": [{"args": ' + b"[" * 50_000, "no events"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_trace_is_refused_with_the_cause(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("start", "filler", "limit"),
    [
        (b"", b"\0", "200 times its size"),
        (b'{"traceEvents": [', b'{"ph": "i", "name": "%b"},' % (b"a" * 200), "200 times its size"),
        (b'{"traceEvents": [{"name": "', b"a", "limit of 16 MiB"),
    ],
    ids=["zeros", "events", "one event"],
)
def test_a_gzip_bomb_is_refused_at_a_stated_limit(tmp_path, start, filler, limit):
    megabyte = gzip.compress(filler * ((1 << 20) // len(filler)))
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(start) + megabyte * 4000)
    with pytest.raises(InputError, match=limit):
        analyze(tmp_path / "bomb.gz")


def test_a_file_past_the_limit_or_a_pipe_is_refused_unread(tmp_path):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", stream.MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("huge", "limit of 8 GiB"), ("pipe", "not a regular file")]:
        with pytest.raises(InputError, match=message):
            analyze(tmp_path / name)


def test_begin_and_end_events_nest_and_threads_have_their_names(read):
    events = [
        {"ph": "M", "name": "thread_name", "tid": 1, "args": {"name": "worker"}},
        *({"ph": "B", "name": name, "tid": 1, "ts": ts} for name, ts in [("a", 0), ("b", 2)]),
        *({"ph": "E", "tid": 1, "ts": ts} for ts in (5, 10, 11)),
    ]
    [thread] = read(json.dumps(events).encode()).steps[0].threads
    [outer] = thread.children
    assert (thread.name, outer.name, outer.host_us, outer.self_us) == ("worker", "a", 10, 7)


@QUICK
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), min_size=1, max_size=30))
def test_overlapping_ranges_still_make_a_tree_that_holds_each_once(spans):
    events = [chrome.Event("X", "cpu_op", "aten::a", 1, 1, *span) for span in spans]
    [thread] = threads.build([events]).threads
    [total] = operator_tree.hottest([operator_tree.tree("", thread.roots)], 1)
    assert total.calls == len(spans)


def test_deep_recursion_is_flattened_at_the_limit(read):
    events = [{"ph": "X", "name": "f", "ts": n, "dur": 9000 - 2 * n} for n in range(3000)]
    [total] = operator_tree.hottest(read(json.dumps(events).encode()).steps[0].threads, 1)
    assert total.calls == 3000


@QUICK
@given(JSON, st.sampled_from([None, 1]), st.booleans())
def test_repair_leaves_valid_json_alone(value, indent, ascii_only):
    data = json.dumps({"a": value}, indent=indent, ensure_ascii=ascii_only).encode()
    assert repair(data) == (data, set())


@QUICK
@given(st.lists(JSON, min_size=1, max_size=12), st.integers(8, 200))
def test_no_argument_and_no_size_of_piece_loses_an_event(tmp_path, monkeypatch, values, size):
    monkeypatch.setattr(stream, "PIECE_BYTES", size)
    events = [{"ph": "X", "ts": n, "args": {"x": [v, v]}} for n, v in enumerate(values)]
    (tmp_path / "trace").write_text(json.dumps({"traceEvents": events, "after": values}))
    reader = chrome.EventReader(tmp_path / "trace")
    assert [event.ts for batch in reader for event in batch] == list(range(len(values)))
    assert reader.warnings == []


@QUICK
@given(st.lists(st.tuples(st.integers(0, 9000), st.integers(0, 30), st.binary(max_size=4))))
def test_damage_anywhere_gives_a_profile_or_a_message(tmp_path, clean, edits):
    data = bytearray(clean)
    for at, length, replacement in edits:
        data[at : at + length] = replacement
    (tmp_path / "trace").write_bytes(data)
    try:
        assert analyze(tmp_path / "trace").steps
    except InputError as error:
        assert str(error).startswith("It ")
