"""Each server's own way to refuse or cut a reply, in its own words."""

import pytest

from everycall.lib_scraping.llm.client import Client, UnansweredError
from everycall.lib_scraping.llm.endpoint import Endpoint
from everycall.lib_scraping.llm.memory import Memory
from tests.lib_scraping.llm.scripted import Reply, ScriptedServer, completion, error, in_turn

CONTEXT = "This model's maximum context length is 4096 tokens"
# vLLM's, from the oldest to the newest, and then OpenAI's.
NO_ROOM = (
    CONTEXT + ". However, you requested 9999 tokens (500 in the messages, {} in the completion).",
    "'max_tokens' or 'max_completion_tokens' is too large: {}. " + CONTEXT + " and your request "
    "has 500 input tokens.",
    CONTEXT + ". However, you requested {} output tokens and your prompt contains at least 1 "
    "input tokens, for a total of at least 4097 tokens.",
    "max_tokens={} cannot be greater than max_model_len=max_total_tokens=4096. Please request "
    "fewer output tokens.",
    "max_tokens is too large: {}. This model supports at most 4096 completion tokens.",
)
LIMIT_REACHED = (
    "Could not finish the message because max_tokens or model output limit was reached. "
    "Please try again with higher max_tokens."
)
QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.fixture
def server():
    with ScriptedServer(None) as server:
        yield server


@pytest.fixture
def client(server, tmp_path):
    return Client(Endpoint(f"{server.url}/chat/completions", "scripted"), Memory(tmp_path))


def ask(client, text="a"):
    return client.ask([{"role": "user", "content": text}])


def limit_of(request):
    return request.body.get("max_tokens") or request.body["max_completion_tokens"]


def vllm(refusal, room, thinking):
    def script(request):
        if limit_of(request) > room:
            return Reply(400, {"object": "error", "message": refusal.format(limit_of(request))})
        return "f(1)" if limit_of(request) > thinking else completion("<think>Hm", "length")

    return script


def gemini_error(status, message, *details):
    return Reply(status, [{"error": {"code": status, "message": message, "details": details}}])


def gemini_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    return gemini_error(429, QUOTA, {"violations": [violation]}, {"retryDelay": "1s"})


@pytest.mark.parametrize("refusal", NO_ROOM)
def test_a_limit_raised_past_the_context_comes_down_for_this_and_later_prompts(
    server, client, refusal
):
    server.script = vllm(refusal, room=3596, thinking=1500)
    assert [ask(client, text) for text in "ab"] == ["f(1)", "f(1)"]
    assert list(map(limit_of, server.requests)) == [1024, 8192, 4096, 2048, 2048]


def test_a_prompt_that_leaves_little_room_gets_a_short_answer(server, client):
    server.script = vllm(NO_ROOM[0], room=300, thinking=0)
    assert ask(client) == "f(1)"
    server.script = vllm(NO_ROOM[0], room=0, thinking=0)
    assert ask(client, "b") == ""
    server.script = in_turn("f(2)")
    assert ask(client, "b") == "f(2)"
    assert limit_of(server.requests[-1]) == 1024


def test_openais_refusal_to_finish_raises_the_limit_and_keeps_its_field(server, client):
    wrong_field = error(
        400, "Unsupported parameter: 'max_tokens' is not supported with this model."
    )
    server.script = in_turn(wrong_field, error(400, LIMIT_REACHED), "f(1)")
    assert [ask(client, text) for text in "ab"] == ["f(1)", "f(1)"]
    limits = [request.body.get("max_completion_tokens") for request in server.requests]
    assert limits == [None, 1024, 8192, 8192]
    assert client.usage.tokens > 1024  # the thinking was paid for


@pytest.mark.parametrize(
    ("message", "usage"),
    [
        ({"message": {"content": "```python\nf("}}, {}),
        ({}, {"prompt_tokens": 9, "completion_tokens": 0, "total_tokens": 1030}),
        (
            {"message": {"content": "Let me explain. " * 100}},
            {"prompt_tokens": 9, "completion_tokens": 400, "total_tokens": 1030},
        ),
        (
            {"message": {"content": "Let me explain. " * 100}},
            {"completion_tokens_details": {"reasoning_tokens": 600}},
        ),
    ],
    ids=["short", "no message", "in the total", "in the details"],
)
def test_a_reply_cut_short_by_thinking_is_asked_again_and_never_kept(
    server, client, message, usage
):
    cut = Reply(body={"choices": [{**message, "finish_reason": "length"}], "usage": usage})
    server.script = in_turn(cut, cut, "f(1)")
    assert ask(client) == message.get("message", {}).get("content", "")
    assert ask(client) == "f(1)"
    assert list(map(limit_of, server.requests)) == [1024, 8192, 8192]


def test_a_model_that_rambles_is_given_no_more_room(server, client):
    server.script = in_turn(completion("f(1)\n" * 400, "length"))
    assert ask(client) == ask(client) == "f(1)\n" * 400
    assert len(server.requests) == 1


def test_geminis_delay_is_read_from_the_body(server, client):
    server.script = in_turn(gemini_quota("Minute"), "f(1)")
    assert ask(client) == "f(1)"
    assert server.requests[1].time - server.requests[0].time >= 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (gemini_quota("Day"), f"the quota is spent (HTTP 429: {QUOTA})"),
        (gemini_error(400, "Please pass a valid API key"), "the key was refused"),
    ],
)
def test_geminis_lasting_errors_are_read_out_of_their_list(server, client, reply, reason):
    server.script = in_turn(reply)
    with pytest.raises(UnansweredError):
        ask(client)
    assert client.usage.stopped.startswith(reason)
    assert len(server.requests) == 1
