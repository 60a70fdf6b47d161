import pytest
import requests

from everycall.analyzer.web.pages import Page
from everycall.analyzer.web.server import Server, routes
from everycall.lib_scraping.errors import InputError


def greet(request):
    if "name" not in request.args:
        raise InputError("Give a name.")
    return {"hello": request.args["name"]}


@pytest.fixture(scope="module")
def server():
    with Server(routes(Page("Test"), {"/api/greet": greet})) as server:
        yield server


def test_a_handler_answers_in_json_and_so_do_its_errors(server):
    assert requests.get(f"{server.url}api/greet?name=x").json() == {"hello": "x"}
    refused = requests.get(f"{server.url}api/greet")
    assert (refused.status_code, refused.json()) == (400, {"error": "Give a name."})
    assert requests.post(f"{server.url}api/greet?name=x").status_code == 405


@pytest.mark.parametrize(
    ("path", "status", "media_type"),
    [
        ("", 200, "text/html"),
        ("static/dom.js", 200, "text/javascript"),
        ("static/everycall.css", 200, "text/css"),
        ("static/%2e%2e/server.py", 404, "application/json"),
    ],
)
def test_only_the_pages_own_files_are_served(server, path, status, media_type):
    response = requests.get(server.url + path)
    assert response.status_code == status
    assert response.headers["Content-Type"].startswith(media_type)
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("[::1]", 200), ("site.example", 403), ("localhost.example:80", 403)],
)
def test_only_local_host_names_are_answered(server, host, status):
    assert requests.get(server.url, headers={"Host": host}).status_code == status


def test_a_port_in_use_is_named(server):
    port = int(server.url.rstrip("/").rpartition(":")[2])
    with pytest.raises(InputError, match=f"port {port}: Address already in use"):
        Server({}, port)
