"""The viewer as a TensorBoard plugin. Only TensorBoard imports this module."""

from pathlib import Path
from wsgiref.types import WSGIApplication

from tensorboard.plugins import base_plugin
from werkzeug.wrappers import Response

from everycall.analyzer.traces import loading
from everycall.analyzer.traces.view import app
from everycall.analyzer.traces.view.monitor import Monitor
from everycall.analyzer.web import server
from everycall.lib_scraping.files import user_path

# TensorBoard loads a plugin's module into a frame of its own, which can then become the page.
_ENTRY = """
const page = new URL("index.html?tab=everycall", import.meta.url);
export const render = () => location.replace(page);
"""


class TracesLoader(base_plugin.TBLoader):  # type: ignore[misc]
    def load(self, context: base_plugin.TBContext) -> "TracesPlugin | None":
        """No plugin unless `--logdir` is a local folder, which need not exist yet."""
        logdir = context.logdir or ""
        if not logdir or "://" in logdir:
            return None
        return TracesPlugin(user_path(logdir))


class TracesPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "everycall"

    def __init__(self, logdir: Path) -> None:
        loading.configure_logging()
        self._monitor = Monitor(logdir)

    def is_active(self) -> bool:
        return self._monitor.has_traces()

    def get_plugin_apps(self) -> dict[str, WSGIApplication]:
        entry = {"/entry.js": lambda _: Response(_ENTRY, mimetype="text/javascript")}
        return app.routes(self._monitor) | server.routes(None, entry)

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(
            es_module_path="/entry.js", tab_name="Traces", disable_reload=True
        )
