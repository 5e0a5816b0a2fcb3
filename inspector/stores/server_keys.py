"""Which of the environment's keys may go to an Agent Server's address."""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

KEY_NAME = "LANGGRAPH_API_KEY"
_TOKEN_NAME = "INSPECTOR_SERVER_TOKEN"
_LANGSMITH_NAMES = ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")  # these open the user's whole LangSmith account
_LANGSMITH_HOSTS = ".langgraph.app"


@dataclass(frozen=True, slots=True)
class ServerKeys:
    """What to send to one server."""

    key: str = field(repr=False)
    token: str = field(repr=False)
    refusal: str  # what to tell the user after a 401 or a 403


def keys_for(url: str) -> ServerKeys:
    parts = urlsplit(url)
    host, is_encrypted = parts.hostname or "", parts.scheme == "https"
    where = f"in {KEY_NAME}, or a bearer token in {_TOKEN_NAME}."
    if not (is_encrypted or _is_loopback(host)):
        told = "needs a key, and no key is sent over plain HTTP to another machine."
        return ServerKeys("", "", f"{told} Use its https:// address or an SSH tunnel, and set the key {where}")
    is_langsmith = is_encrypted and host.endswith(_LANGSMITH_HOSTS)
    names = (KEY_NAME, *_LANGSMITH_NAMES) if is_langsmith else (KEY_NAME,)
    key, token = next(filter(None, map(_setting, names)), ""), _setting(_TOKEN_NAME).removeprefix("Bearer ")
    if key or token:
        return ServerKeys(key, token, f"refused the key. Set the right one {where}")
    unused = next(filter(_setting, _LANGSMITH_NAMES), "")
    why = f" {unused} is sent only to LangSmith's own hosts." if unused else ""
    return ServerKeys("", "", f"needs a key. Set it {where}{why}")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip(" \n\"'")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
