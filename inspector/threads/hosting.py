"""How this process was started, and what shared mode changes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from inspector.core.errors import InspectorError
from inspector.models.choice import ModelChoice, named_model

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-original-", "x-real-ip", "via", "cf-connecting-ip", "true-client-ip")
SHARED_UPLOAD_MB = 20
SHARED_UPLOAD_MINUTES = 60
SHARED_CONVERSATION_MB = 1
SHARED_CONVERSATION_MESSAGES = 500
SHARED_REPLAY_TURNS = 100
SHARED_MESSAGE_CHARACTERS = 10_000
SHARED_THREADS = 200


@dataclass(slots=True)
class Launch:
    """What `state-inspector serve` was given. It runs Streamlit in its own process, so the pages read this."""

    store: str = ""
    calls: tuple[str, ...] = ()
    graph: str = ""
    strategy: str = ""
    model: str = ""
    base_url: str = ""


launch = Launch()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address((host or "").strip("[]")).is_loopback
    except ValueError:
        return False


def check_local_request(headers: Mapping[str, str]) -> None:
    """Local mode reads local files, so it answers only a browser on this machine.

    A web page can point its own name at 127.0.0.1, and a tunnel can rewrite `Host` to localhost.
    """
    given = {name.lower(): value for name, value in headers.items()}
    is_forwarded = any(name.startswith(_PROXY_HEADERS) for name in given)
    if is_forwarded or ("host" in given and not is_loopback(urlsplit(f"//{given['host']}").hostname)):
        raise InspectorError(
            "This app is in local mode and answers only at localhost or 127.0.0.1, with no proxy or tunnel between. "
            "To serve it to others, start it with INSPECTOR_SHARED=1."
        )


def is_shared(address: str | None) -> bool:
    return os.environ.get("INSPECTOR_SHARED", "").strip().lower() not in ("", "0", "false", "no") or not is_loopback(
        address
    )


def host_model(*, shared: bool) -> ModelChoice | None:
    """The model that the host has preset for every visitor. Its messages never name its address."""
    name = launch.model or os.environ.get("INSPECTOR_MODEL", "").strip()
    address = launch.base_url or os.environ.get("INSPECTOR_BASE_URL", "").strip()
    if not (name or address):
        return None
    if shared and not host_key_calls():
        raise InspectorError(
            "Every visitor can use this model, so set INSPECTOR_HOST_KEY_CALLS to the most calls a day."
        )
    return replace(named_model(name, address or None), label="The model's server")


def host_key_calls() -> int:
    """How many calls a day visitors may make with the host's key. With 0 it is not offered."""
    return _whole_number("INSPECTOR_HOST_KEY_CALLS", 0)


def visitor_bytes() -> int:
    return _whole_number("INSPECTOR_VISITOR_MB", 50) << 20


def _whole_number(name: str, default: int) -> int:
    value = os.environ.get(name, "").strip() or str(default)
    if not value.isdecimal():
        raise InspectorError(f"{name} must be a whole number. The host has to correct it and start the app again.")
    return int(value)
