"""`everycall scrape` against a scripted server."""

import json
import threading

import pytest

from everycall import InputError, scrape
from tests.lib_scraping.llm.scripted import TOKENS_A_REPLY, ScriptedServer, by_name, error, in_turn
from tests.packages import Project, code_of

pytestmark = pytest.mark.slow

KEY = "sk-test-0123456789abcdef"
LOCK = """
    import zlib

    def _check(word, checksum):
        if zlib.crc32(str(word).encode()) != checksum:
            raise ValueError("the lock holds" + " and smells of onion" * (word == "onion"))

    def peek(word: str):
        return word

    def launch():
        raise RuntimeError("this requires a GPU")
"""


def locked(*names):
    """Functions that only `"sesame"` opens, which no search can learn from a checksum."""
    source = "".join(
        f'\n    def {name}(word):\n        """Opens with the old word."""\n'
        "        _check(word, zlib.crc32(b'emases'[::-1]))\n"
        for name in names
    )
    return {"kit/__init__.py": LOCK + source}


def opens(request):
    return f"```python\nimport kit\n{request.name}('sesame')\n```"


def ask(project, server, *more, env=None):
    flags = ("--llm-url", server.url, "--llm-model", "scripted", "--json")
    done = project.run(*flags, *more, env={"EVERYCALL_LLM_KEY": KEY, **(env or {})})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["llm"], done.stderr


@pytest.fixture
def project(everycall, tmp_path):
    return Project(everycall, tmp_path, "kit", locked("unlock"))


@pytest.fixture
def several(everycall, tmp_path):
    return Project(everycall, tmp_path, "kit", locked("first", "second", "third"))


def test_a_model_is_asked_only_when_set_and_only_about_what_is_left(project):
    assert "would be asked about 1 of the rest" in project.run().stdout
    with ScriptedServer(opens) as server:
        variables = {"EVERYCALL_LLM_URL": server.url, "EVERYCALL_LLM_MODEL": "scripted"}
        done = project.run(env=variables)
    entry = project.entries["kit.unlock"]
    assert (code_of(entry), entry["calls"][0]["source"]) == ("unlock('sesame')", "llm")
    assert f"requests 1, tokens {TOKENS_A_REPLY}, cached answers 0, calls gained 1" in done.stdout
    assert "kit.unlock('sesame')" in done.stderr
    assert "Signature" not in done.stderr
    (request,) = server.requests
    assert request.body["model"] == "scripted"
    for part in ("kit.unlock(word)", "the old word", "_check(word", "import peek", "lock holds"):
        assert part in request.prompts[0]


def test_a_wrong_answer_goes_back_with_its_traceback_and_is_paid_for_once(project):
    def script(request):
        is_told = "ValueError: the lock holds and smells of onion" in request.prompts[-1]
        return opens(request) if is_told else "unlock('onion')"

    with ScriptedServer(script) as server:
        usage, printed = ask(project, server, "--debug")
        again, _ = ask(project, server, "--fresh", "-n", "2")
    assert code_of(project.entries["kit.unlock"]) == "unlock('sesame')"
    assert (usage["requests"], again["requests"], again["cached"]) == (2, 0, 2)
    assert 'File "__init__.py", line 5, in _check' in server.requests[1].prompts[-1]
    assert "> Signature:" in printed
    assert "> Traceback" in printed


def test_rounds_end_at_ten_or_at_a_repeat_or_when_the_rules_mend_an_answer(everycall, tmp_path):
    source = locked("first", "second", "third")["kit/__init__.py"]
    files = {"kit/__init__.py": source.replace("third(word)", "third(word, n)")}
    project = Project(everycall, tmp_path, "kit", files)
    replies = {
        "kit.first": [f"first('no {n}')" for n in range(20)],
        "kit.second": ["second('onion')", "```python\nsecond( 'onion' )  # again\n```"],
        "kit.third": ["third('sesame')"],
    }
    with ScriptedServer(by_name(replies)) as server:
        usage, _ = ask(project, server)
    assert [len(server.about(name)) for name in replies] == [10, 2, 1]
    assert code_of(project.entries["kit.third"]).startswith("third('sesame', ")
    assert usage["left"] == 0
    assert "onion" not in json.dumps(project.entries)


def test_llm_first_asks_before_searching_and_searches_if_that_fails(project):
    with ScriptedServer(by_name({"kit.peek": ["peek('first')"]})) as server:
        ask(project, server, "--llm-first")
    assert code_of(project.entries["kit.peek"]) == "peek('first')"
    assert "lock holds" not in server.about("kit.unlock")[0].prompts[0]
    assert "lock holds" in project.entries["kit.unlock"]["error"]


def test_work_goes_on_while_a_request_waits(several):
    all_asked = threading.Barrier(2, timeout=60)

    def script(request):
        if len(server.requests) > 1:
            all_asked.wait()
        return opens(request)

    with ScriptedServer(script) as server:
        usage, _ = ask(several, server, "-n", "1")
    assert (usage["requests"], usage["gained"]) == (3, 3)


def test_a_spent_quota_keeps_what_is_done_and_the_next_run_asks_the_rest(several):
    def script(request):
        is_first = len(server.requests) == 1
        return opens(request) if is_first else error(429, "No more.", "insufficient_quota")

    with ScriptedServer(script) as server:
        usage, _ = ask(several, server, "--llm-requests", "1")
        assert (usage["requests"], usage["gained"], usage["left"]) == (2, 1, 2)
        assert "quota" in usage["stopped"]
        server.script = opens
        usage, _ = ask(several, server)
    assert (usage["requests"], usage["gained"], usage["left"]) == (2, 3, 0)


def test_a_run_that_was_stopped_asks_what_the_model_refused(several):
    with ScriptedServer(in_turn(error(401, "No."))) as server:
        flags = ("--llm-url", server.url, "--llm-model", "scripted", "--time-limit", "0.001")
        assert several.run(*flags).returncode == 3
        server.script = opens
        assert ask(several, server)[0]["gained"] == 3


def test_a_bad_key_is_sent_once_and_shown_nowhere(several, tmp_path):
    spy = tmp_path / "python"
    spy.write_text(f'#!/bin/sh\nenv >> {tmp_path}/seen\nexec {several.python} "$@"\n')
    spy.chmod(0o755)
    several.python = spy
    with ScriptedServer(in_turn(error(401, f"Incorrect API key provided: {KEY}"))) as server:
        usage, printed = ask(several, server, "--debug")
    assert [request.headers["Authorization"] for request in server.requests] == [f"Bearer {KEY}"]
    assert "EVERYCALL_LLM_KEY" in usage["stopped"]
    assert (usage["left"], several.entries["kit.peek"]["status"]) == (3, "verified")
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"PATH=" in (tmp_path / "seen").read_bytes()
    assert KEY.encode() not in b"".join([*written, f"{usage}{printed}".encode()])


def test_an_answer_can_do_no_harm_outside_the_sandbox(project, tmp_path):
    precious, planted = tmp_path / "precious", tmp_path / "planted"
    precious.write_text("mine")
    answers = [
        f"open({str(planted)!r}, 'w').write('x')\nunlock('onion')",
        f"unlock(open({str(precious)!r}, 'w') and 'onion')",
        f"import os\nunlock(os.remove({str(precious)!r}) or 'sesame')",
        f"import os\nunlock(os.system('touch {planted}') or 'sesame')",
        "import os\nunlock(os._exit(3))",
        "import os\nunlock(os.environ['EVERYCALL_LLM_KEY'])",
    ]
    with ScriptedServer(in_turn(*answers)) as server:
        ask(project, server)
    assert (precious.read_text(), planted.exists()) == ("mine", False)
    told = [request.prompts[-1] for request in server.requests]
    assert "the sandbox refused open" in told[2]
    assert "KeyError: 'EVERYCALL_LLM_KEY'" in told[6]
    assert project.entries["kit.unlock"]["reason"] == "no arguments found"


def test_a_result_that_is_a_model_gets_its_input_asked_for(everycall, tmp_path, frameworks_python):
    source = """
        import torch

        class Gate(torch.nn.Module):
            def __init__(self, word):
                super().__init__()
                assert word[::-1] == "emases"

            def forward(self, signal):
                assert hash(signal.shape) == hash((3, 37, 41))
                return signal + 1

        def gate(word):
            return Gate(word)
    """
    project = Project(everycall, tmp_path, "kit", {"kit/__init__.py": source}, frameworks_python)
    names = tmp_path / "names.txt"
    names.write_text("kit.Gate\nkit.gate\n")
    replies = {
        "kit.Gate": ["net = kit.Gate('sesame')", "model(torch.rand(3, 37, 41))"],
        "kit.gate": ["gate('sesame')", "Feed it this:\n```python\nx = torch.ones(3, 37, 41)\n```"],
    }
    with ScriptedServer(by_name(replies)) as server:
        ask(project, server, "--names", names)
    assert code_of(project.entries["kit.Gate"]) == "Gate('sesame')(torch.rand(3, 37, 41))"
    assert code_of(project.entries["kit.gate"]) == "gate('sesame')(torch.ones(3, 37, 41))"
    assert "def forward(self, signal)" in server.about("kit.gate")[1].prompts[-1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"llm_first": True}, "needs a model"),
        ({"llm_model": "big"}, "needs --llm-url"),
        ({"llm_url": "localhost:11434"}, "such as http://"),
    ],
)
def test_half_a_setting_is_refused(tmp_path, monkeypatch, options, words):
    monkeypatch.delenv("EVERYCALL_LLM_URL", raising=False)
    with pytest.raises(InputError, match=words):
        scrape("json", out=tmp_path, **options)
