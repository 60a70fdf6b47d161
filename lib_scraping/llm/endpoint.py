"""Which model to ask, where, and with what key."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit, urlunsplit

from everycall.lib_scraping.errors import InputError

KEY_VARIABLE = "EVERYCALL_LLM_KEY"

_ROUTE = "/chat/completions"


@dataclass(frozen=True)
class Endpoint:
    url: str
    """Where chat requests are posted."""
    model: str
    """Empty for a server that runs one model, and needs no name for it."""
    key: str = field(default="", repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    def redacted(self, text: str) -> str:
        """Servers quote a key that they refuse."""
        # A placeholder such as `x` is no secret, and would match all over an answer.
        return text.replace(self.key, "[key]") if len(self.key) >= 8 else text


def url_from(flag: str | None) -> str:
    """Empty if no model is to be asked."""
    return (os.environ.get("EVERYCALL_LLM_URL", "") if flag is None else flag).strip()


@contextlib.contextmanager
def configured(url: str | None, model: str | None) -> Iterator[Endpoint | None]:
    """The endpoint that these flags or the environment name, if any. An empty `url` means none.

    Meanwhile the key is out of the environment, so that no child process inherits it.
    """
    key = os.environ.pop(KEY_VARIABLE, None)
    try:
        url = url_from(url)
        if model and not url:
            raise InputError("--llm-model needs --llm-url, such as https://api.openai.com/v1.")
        model = (model or os.environ.get("EVERYCALL_LLM_MODEL", "")).strip()
        yield Endpoint(_chat_url(url), model, _checked_key(key or "")) if url else None
    finally:
        if key is not None:
            os.environ[KEY_VARIABLE] = key


def _chat_url(url: str) -> str:
    """People give a base URL, a bare host or the whole route. No message repeats what they gave."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not url.isprintable() or " " in url:
        raise InputError("The LLM's URL must be an address such as http://localhost:11434/v1.")
    if "@" in parts.netloc:
        raise InputError(f"The LLM's URL holds a password. Put the key in {KEY_VARIABLE}.")
    base = parts.path.rstrip("/") or "/v1"
    return urlunsplit(parts._replace(path=base.removesuffix(_ROUTE) + _ROUTE, fragment=""))


def _checked_key(text: str) -> str:
    key = text.strip().removeprefix("Bearer ")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
    return key
