"""What a check sees and what it excuses. Each excuse stands beside a bug that it must refuse."""

import subprocess

import pytest

from everycall.analyzer.checks.probe.backends.messages import Case, Way
from everycall.analyzer.checks.probe.backends.tasks import check, screen
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import Probe, Worker

TIED = "np.array([2.0, 1.0, 2.0, 1.0])"
MATRIX = "np.array([[2.0, 1.0, 0.5], [1.0, 3.0, 0.0], [0.5, 0.0, 7.0]])"
WITH_NAN = "np.array([[0.5, np.nan], [0.25, 0.125]])"
HUGE = "np.array([3e38, 3e38, -3e38], 'float32')"
COUNTER = """\
class Counter:
    def __init__(self): self.total, self.calls = np.zeros(2), 0
    def __call__(self, x):
        self.total += x
        self.calls += 1
        return x * self.calls
counter = Counter()
counter(np.ones(2))"""

# The call, what the backend gives for its input `x` if `y` is the right result, and the verdict.
CASES = [
    (f"np.argsort({TIED})", "3 - call(x[::-1])", "not unique"),
    (f"np.argsort({TIED})", "y[[0, 0, 2, 3]]", "values"),
    (f"np.argsort({TIED}, kind='stable')", "3 - call(x[::-1])", "values"),
    (f"np.argmax({TIED})", "y + 2", "values"),
    (f"np.linalg.eigh({MATRIX})", "(y[0], -y[1])", "not unique"),
    (f"np.linalg.eigh({MATRIX})", "(y[0], y[1].T.copy())", "values"),
    (f"np.linalg.svd({MATRIX})", "(-y[0], y[1], -y[2])", "not unique"),
    (f"np.linalg.svd({MATRIX})", "(-y[0], y[1], y[2])", "values"),
    (f"np.linalg.svd({MATRIX})", "(0 * y[0], y[1], 0 * y[2])", "values"),
    (f"np.linalg.qr({MATRIX})", "(-y[0], -y[1])", "not unique"),
    (f"np.linalg.qr({MATRIX})", "(2 * y[0], y[1] / 2)", "values"),
    (f"f = lambda x: np.linalg.svd(x)[0][:, :2]\nf({MATRIX})", "y * [1, -1]", "not unique"),
    (f"f = lambda x: np.linalg.svd(x)[0][:, :2]\nf({MATRIX})", "y * [1, 2]", "values"),
    (f"add_weighted = lambda x: x * 3\nadd_weighted({MATRIX})", "-y", "values"),
    (f"np.linalg.inv({WITH_NAN})", "np.zeros((2, 2))", "ill-conditioned"),
    (f"np.linalg.inv({MATRIX})", "y + 0.1", "values"),
    (f"erfinv = np.arctanh\nerfinv({WITH_NAN})", "y + 99", "values"),
    (f"np.sum({HUGE})", "x[::-1].sum()", "matches"),
    (f"np.sum({HUGE}[::-1].copy())", "x[::-1].sum()", "undefined"),
    ("f = lambda x: (x - x.mean()) / 0\nf(np.ones(2))", "np.full(2, np.inf)", "undefined"),
    ("np.log(-np.ones(2))", "np.full(2, -np.inf)", "values"),
    (f"np.arccosh({HUGE}[:1])", "y * np.inf", "values"),
    (f"{WITH_NAN}.astype('int32')", "np.nan_to_num(x).astype('int32')", "undefined"),
    (f"{WITH_NAN}.astype('uint8')", "y + 1", "values"),
    ("np.tan(np.array([1.5707963], 'float32'))", "call(np.nextafter(x, 0))", "ill-conditioned"),
    ("np.floor(np.array([2.0], 'float32'))", "y - 3", "values"),
    ("f = lambda x: (x + 1e4) - 1e4\nf(np.array([0.001], 'float32'))", "x * 1", "matches"),
    ("np.negative(np.zeros(2))", "y + 0", "sign of zero"),
    ("np.copy(np.ones(2))", "x", "sharing"),
    ("np.sin(np.ones(2))", "kept.setdefault(0, y) * 1", "another call"),
    ("np.sin(np.ones(2))", "np.sin(examples[0])", "another call"),
    ("np.sin(np.ones(2))", "np.sin(x, out=kept.setdefault(0, y))", "another call"),
    ("a = np.ones(2)\nnp.add(a, 1)", "np.add(x, 1, out=x) * 1", "inputs"),
    (COUNTER, "y * 1", "matches"),
    (COUNTER, "(call.own_counter.total.fill(0), y * 1)[1]", "state"),
]


def way_of(gives):
    source = f"""\
def under_compiler(call, examples):
    kept = {{}}
    def run(x):
        y = call(x)
        return {gives}
    return run"""
    return Way("numpy", "mine", definition=source)


def case_of(code):
    return Case(EntryCall("numpy.f", "function", code, ["import numpy as np"]))


@pytest.fixture(scope="module")
def worker(frameworks_python):
    with Probe(frameworks_python, ["numpy"]) as probe, Worker(probe) as worker:
        yield worker


@pytest.mark.parametrize(("code", "gives", "verdict"), CASES)
def test_verdict(worker, code, gives, verdict):
    found = worker.call(check, case_of(code), way_of(gives))
    assert (found.cause or found.outcome) == verdict, found.detail


@pytest.mark.parametrize("cause", ["sign of zero", "sharing", "another call", "inputs", "state"])
def test_a_script_fails_under_the_wrong_backend_alone(worker, frameworks_python, cause):
    code, gives, _ = next(case for case in CASES if case[2] == cause)
    script = worker.call(check, case_of(code), way_of(gives)).evidence.script
    mended = script.replace(f"return {gives}\n", "return y * 1\n")
    for text, error in ((script, "AssertionError"), (mended, "")):
        done = subprocess.run([frameworks_python, "-c", text], capture_output=True, text=True)
        assert error in done.stderr and bool(done.returncode) == bool(error)


def test_an_object_that_counts_its_calls_is_not_blamed_on_a_shared_compilation(worker):
    case = case_of(COUNTER)
    assert (
        worker.call(check, case._replace(first=case.source), way_of("y * 1")).outcome == "matches"
    )


def test_a_refusal_of_one_value_does_not_hide_a_wrong_result_for_another(worker):
    cases = [case_of(f"np.sin(np.array([{x}]))") for x in ("np.nan", "1.0")]
    found = worker.call(screen, cases, way_of("y + int(x[0])"))
    assert [each.outcome for each in found] == ["unsupported", "differs"]


@pytest.mark.parametrize(
    ("code", "gives", "symptom"),
    [
        ("np.abs(np.array([-128], 'int8'))", "y - 1", "saturates"),
        ("np.abs(np.array([5], 'uint8'))", "y * 0", ""),
        ("np.abs(np.ones((0, 2)))", "y.T", "an empty result"),
        ("np.sin(np.ones(2))", "y.astype('float32') * np.ones(2)", "precision of float32"),
        ("np.cumsum(np.ones(2, 'int8'))", "y.astype('int8')", "not promoted"),
        ("np.abs(np.array([np.inf]))", "np.nan_to_num(y)", "infinity becomes"),
    ],
)
def test_a_fault_that_many_operators_share_has_a_symptom(worker, code, gives, symptom):
    found = worker.call(check, case_of(code), way_of(gives)).evidence.symptom
    assert symptom in found and bool(symptom) == bool(found)
