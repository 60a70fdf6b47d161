"""GitHub's API for artifacts and releases, and the separate host of its downloads, on loopback."""

import contextlib
import hashlib
import io
import itertools
import json
import threading
import zipfile
from datetime import UTC, datetime, timedelta

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.routing import Map, Rule
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.utils import redirect

REPOSITORY = "acme/everycall"
TOKEN = "token-for-tests"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def reply(document, status=200, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Response(json.dumps(document), status, headers, mimetype="application/json")


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextlib.contextmanager
def serving(handler):
    server = make_server("127.0.0.1", 0, Request.application(handler), request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


class GitHubServer(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.runs, self.artifacts, self.assets, self.blobs = {}, [], [], {}
        self.has_release = False
        self.interruptions = []
        """Responses that answer the next requests, whatever those ask."""
        self.requests, self.downloads = [], []
        self._ids = itertools.count(1)
        self._routes = Map(
            Rule(f"/repos/{REPOSITORY}/{path}", methods=[method], endpoint=endpoint)
            for method, path, endpoint in (
                ("GET", "actions/artifacts", self._list_artifacts),
                ("GET", "actions/artifacts/<int:id>/zip", self._get_artifact),
                ("GET", "actions/runs/<int:id>", self._get_run),
                ("GET", "releases/tags/scrape-results", self._get_release),
                ("POST", "releases", self._create_release),
                ("GET", "releases/1/assets", self._list_assets),
                ("POST", "releases/1/assets", self._upload_asset),
                ("GET", "releases/assets/<int:id>", self._get_asset),
                ("DELETE", "releases/assets/<int:id>", self._delete_asset),
            )
        )
        self.url = self.enter_context(serving(self._api))
        self._storage_url = self.enter_context(serving(self._storage))

    @property
    def variables(self):
        return {"GITHUB_API_URL": self.url, "GH_REPO": REPOSITORY, "GH_TOKEN": TOKEN}

    def add_artifact(self, run, files, *, event="schedule", fork=False, **fields):
        self.runs[run] = {"id": run, "event": event}
        origin = {"id": run, "repository_id": 1, "head_repository_id": 2 if fork else 1}
        stored = self._store(files if isinstance(files, bytes) else zipped(files))
        artifact = {"name": "scrape-artifacts", "expired": False, "workflow_run": origin}
        self.artifacts.append(stored | artifact | fields)

    def add_asset(self, name, content, state="uploaded"):
        self.has_release = True
        self.assets.append(self._store(content) | {"name": name, "state": state})
        return self.assets[-1]

    def expire_artifacts(self):
        for artifact in self.artifacts:
            artifact["expired"] = True

    def _store(self, content):
        id = next(self._ids)
        self.blobs[id] = content
        created = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=id)
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        return {"id": id, "created_at": f"{created:%Y-%m-%dT%H:%M:%SZ}", "digest": digest}

    def _api(self, request):
        request.get_data()
        self.requests.append(request)
        if self.interruptions:
            return self.interruptions.pop(0)
        given = request.headers.get("Authorization")
        is_public = request.method == "GET" and not request.path.endswith("/zip")
        if given != f"Bearer {TOKEN}" and (given or not is_public):
            return reply({"message": "Bad credentials" if given else "Requires a token"}, 401)
        try:
            endpoint, values = self._routes.bind_to_environ(request.environ).match()
            return endpoint(request, **values)
        except HTTPException as error:
            return reply({"message": error.name}, error.code)

    def _storage(self, request):
        self.downloads.append(request)
        return Response(self.blobs[int(request.path[1:])])

    def _page(self, request, items, wrap=lambda items: items):
        size = min(request.args.get("per_page", 30, int), 100)
        page = request.args.get("page", 1, int)
        following = f'<{request.base_url}?per_page={size}&page={page + 1}>; rel="next"'
        links = {"Link": following} if page * size < len(items) else {}
        return reply(wrap(items[(page - 1) * size : page * size]), **links)

    def _list_artifacts(self, request):
        found = [a for a in self.artifacts if request.args.get("name") in (None, a["name"])]
        return self._page(request, found, lambda a: {"total_count": len(found), "artifacts": a})

    def _get_artifact(self, _, id):
        if any(artifact["id"] == id and artifact["expired"] for artifact in self.artifacts):
            return reply({"message": "Artifact has expired"}, 410)
        return redirect(f"{self._storage_url}/{id}")

    def _get_run(self, _, id):
        if id not in self.runs:
            raise NotFound
        return reply(self.runs[id])

    def _get_release(self, _):
        if not self.has_release:
            raise NotFound
        upload = f"{self.url}/repos/{REPOSITORY}/releases/1/assets{{?name,label}}"
        return reply({"id": 1, "upload_url": upload})

    def _create_release(self, request):
        if self.has_release or request.json["tag_name"] != "scrape-results":
            return reply({"message": "Validation Failed"}, 422)
        self.has_release = True
        return self._get_release(request)

    def _list_assets(self, request):
        return self._page(request, self.assets)

    def _upload_asset(self, request):
        if any(asset["name"] == request.args["name"] for asset in self.assets):
            return reply({"message": "Validation Failed"}, 422)
        return reply(self.add_asset(request.args["name"], request.get_data()), 201)

    def _get_asset(self, request, id):
        if request.headers["Accept"] != "application/octet-stream":
            return reply(next(asset for asset in self.assets if asset["id"] == id))
        return redirect(f"{self._storage_url}/{id}")

    def _delete_asset(self, _, id):
        self.assets = [asset for asset in self.assets if asset["id"] != id]
        return Response(status=204)
