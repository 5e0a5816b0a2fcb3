"""How this process was started, and what shared mode changes."""

import os
from dataclasses import dataclass
from ipaddress import ip_address

from inspector.core.errors import InspectorError

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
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
    calls: str = ""
    graph: str = ""
    strategy: str = ""


launch = Launch()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address((host or "").strip("[]")).is_loopback
    except ValueError:
        return False


def is_shared(address: str | None) -> bool:
    return os.environ.get("INSPECTOR_SHARED", "").strip().lower() not in ("", "0", "false", "no") or not is_loopback(
        address
    )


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
