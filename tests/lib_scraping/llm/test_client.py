import email.utils
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.llm import client as client_module
from everycall.lib_scraping.llm.client import Client, UnansweredError
from everycall.lib_scraping.llm.endpoint import Endpoint, configured
from everycall.lib_scraping.llm.memory import ANSWERS, Memory
from tests.lib_scraping.llm.scripted import Reply, ScriptedServer, completion, error, in_turn


def question(text="f?"):
    return [{"role": "user", "content": text}]


@pytest.fixture
def talk(tmp_path, monkeypatch):
    """Give a client, and the requests that reach a server with these replies."""
    monkeypatch.setattr(client_module, "_FIRST_DELAY", 0.01)
    with ScriptedServer(None) as server:

        def start(*replies, **options):
            server.script = in_turn(*replies)
            endpoint = Endpoint(f"{server.url}/chat/completions", "scripted")
            return Client(endpoint, Memory(tmp_path), **options), server.requests

        yield start


@pytest.mark.parametrize(
    "trouble",
    [
        error(429, "Slow down."),
        error(429, "You exceeded your current quota. Please retry in 0.02s."),
        error(500, "Oops."),
        Reply(502, b"<html>Bad gateway</html>"),
        Reply(body={"choices": []}),
        Reply(body={}),
        Reply(body=[1]),
        Reply(body={"choices": [{"message": None}]}),
        Reply(body=b'{"choices": [{"message": {"content": "f('),
        Reply(body=b'{"choices"', headers={"Content-Length": "500"}),
        Reply(body=b"[" * 100_000),
        completion("late", stall=30),
        completion("slow", trickle=0.1),
    ],
    ids=lambda reply: f"{reply.status} {str(reply.body)[:30]}",
)
def test_passing_trouble_is_tried_again(talk, trouble):
    client, _ = talk(trouble, "f(1)", seconds=1)
    assert client.ask(question()) == "f(1)"
    assert client.usage.stopped is None


def test_each_wait_is_longer_and_a_dead_server_is_given_up(talk):
    client, requests = talk(error(503, "Down."))
    for text in "abcde":
        with pytest.raises(UnansweredError):
            client.ask(question(text))
    assert all(requests[n + 1].time - requests[n].time >= 0.01 * 2**n for n in range(7))
    assert len(requests) == 8
    assert "8 requests in a row" in client.usage.stopped


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_every_thread(talk, as_date):
    began = time.monotonic()
    header = email.utils.formatdate(time.time() + 2, usegmt=True) if as_date else "1"
    client, requests = talk(error(429, "Slow down.", Retry_After=header), "f(1)")
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(client.ask, map(question, "abc"))) == ["f(1)"] * 3
    assert min(request.time for request in requests[1:]) - began >= 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, "Bad key."), "key was refused"),
        (error(429, "No.", "insufficient_quota", Retry_After="1"), "quota is spent"),
        (error(402, "Pay."), "quota is spent"),
        (error(400, "Your credit balance is too low."), "quota is spent"),
        (error(404, "No such model."), "--llm-model"),
        (error(307, "Moved.", Location="/elsewhere"), "--llm-url"),
        (error(429, "Tomorrow.", Retry_After="86400"), "a wait of 86,400 s"),
    ],
)
def test_lasting_trouble_stops_all_asking_at_once(talk, reply, words):
    client, requests = talk(reply)
    with ThreadPoolExecutor(4) as threads:
        asked = [threads.submit(client.ask, question(text)) for text in "abcdef"]
    assert all(isinstance(each.exception(), UnansweredError) for each in asked)
    assert len(requests) == 1
    assert words in client.usage.stopped


def test_the_token_limit_moves_to_the_field_that_the_server_wants(talk):
    refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    client, requests = talk(error(400, refusal), "f(1)")
    assert [client.ask(question(text)) for text in "ab"] == ["f(1)", "f(1)"]
    fields = [request.body.keys() - {"model", "messages"} for request in requests]
    assert fields == [{"max_tokens"}, {"max_completion_tokens"}, {"max_completion_tokens"}]


def test_a_model_that_spends_its_limit_on_reasoning_gets_a_larger_one(talk):
    client, requests = talk(completion(None, "length"), "f(1)")
    assert client.ask(question()) == "f(1)"
    assert [request.body["max_tokens"] for request in requests] == [1024, 8192]


def test_a_prompt_that_is_too_long_ends_only_its_own_conversation(talk):
    client, _ = talk(error(400, "Too long.", "context_length_exceeded"), "f(1)")
    assert [client.ask(question(text)) for text in "ab"] == ["", "f(1)"]


def test_content_may_come_in_parts(talk):
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "f(1)"}]
    assert talk(completion(parts))[0].ask(question()) == "f(1)"


def test_threads_together_stay_within_the_budget(talk):
    client, requests = talk("f(1)", budget=500)
    with ThreadPoolExecutor(4) as threads:
        for text in "abcdefgh":
            threads.submit(client.ask, question(text))
    assert client.usage.tokens == 450
    assert [request.body["max_tokens"] for request in requests] == [492, 342, 192]
    assert "budget of 500 tokens" in client.usage.stopped


def test_answers_outlive_a_run_and_a_cut_line(talk, tmp_path):
    talk("f(1)")[0].ask(question("a"))
    with (tmp_path / ANSWERS).open("ab") as file:
        file.write(b'{"format":1,"question":"\xff')
    talk("f(2)")[0].ask(question("b"))
    client, requests = talk("f(3)")
    assert [client.ask(question(text)) for text in "ab"] == ["f(1)", "f(2)"]
    assert (len(requests), client.usage.cached) == (2, 2)


@pytest.mark.parametrize(
    "given", ["", "/", "/v1", "/v1/ ", "/v1/chat/completions", "/v1/chat/completions/"]
)
def test_a_url_may_be_given_in_any_usual_form(given):
    with configured(f"http://localhost:8080{given}", None) as endpoint:
        assert endpoint.url == "http://localhost:8080/v1/chat/completions"


def test_empty_variables_mean_no_model_and_the_key_is_put_back(monkeypatch):
    monkeypatch.setenv("EVERYCALL_LLM_URL", "")
    monkeypatch.setenv("EVERYCALL_LLM_KEY", "secret\n")
    with configured(None, None) as endpoint:
        assert (endpoint, os.environ.get("EVERYCALL_LLM_KEY")) == (None, None)
    with configured("http://localhost", None) as endpoint:
        assert endpoint.key == "secret"
        assert "secret" not in repr(endpoint)


@pytest.mark.parametrize(
    ("url", "key"),
    [("http://me:secret@localhost", ""), ("http://localhost", "secret\u2026"), ("secret", "")],
)
def test_a_bad_setting_is_refused_without_being_shown(monkeypatch, url, key):
    monkeypatch.setenv("EVERYCALL_LLM_KEY", key)
    with pytest.raises(InputError) as refusal, configured(url, None):
        pass
    assert "secret" not in str(refusal.value)
