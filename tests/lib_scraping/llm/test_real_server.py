"""The protocol, against a server that we did not write. So small a model shows no quality."""

import contextlib
import json
import os
import socket
import subprocess
import time

import pytest
import requests

from tests.packages import Project
from tests.prerequisites import llm_server_python

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BUDGET = 420


@pytest.fixture
def url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [llm_server_python().with_name("transformers"), "serve", MODEL, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    variables = {**os.environ, "OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    log = tmp_path / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=variables) as server,
    ):
        try:
            deadline = time.monotonic() + 900  # the first start downloads 270 MB
            while not is_up(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_up(port):
    with contextlib.suppress(requests.RequestException):
        return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok
    return False


@pytest.mark.slow
def test_a_scrape_through_a_real_server(everycall, tmp_path, url):
    source = '''
        def greet(name):
            """Greet someone."""
            return f"Hello, {name}"
    '''
    project = Project(everycall, tmp_path, "kit", {"kit/__init__.py": source})
    flags = ("--llm-url", url, "--llm-model", MODEL, "--llm-budget", BUDGET, "--llm-timeout", 280)
    done = project.run(*flags, "--llm-first", "--json")
    assert done.returncode == 0, done.stderr
    usage = json.loads(done.stdout)["llm"]
    assert usage["requests"] >= 1
    assert 100 < usage["tokens"] <= BUDGET
    assert usage["stopped"] is None or "budget" in usage["stopped"]
    assert "Answer for kit.greet:\n  | " in done.stderr
    assert "(none)" not in done.stderr
    assert project.entries["kit.greet"]["status"] == "verified"
