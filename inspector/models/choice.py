"""Which model answers: the stand-in, a preset provider, or any OpenAI-compatible address."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel

from inspector.core.errors import InspectorError
from inspector.models.endpoint import PRESETS, Endpoint
from inspector.models.standin_model import StandIn


@dataclass(frozen=True, slots=True)
class ModelChoice(Endpoint):
    """The model that the user has chosen."""

    def build(self) -> BaseChatModel:
        if not self.is_real:
            return StandIn()
        from inspector.models.provider import connect  # a second of imports that the stand-in does not need

        return connect(self)


def choose_model(provider: str, name: str, key: str, base_url: str = "") -> ModelChoice:
    """`base_url` counts only for a provider without an address of its own, so a preset's key goes nowhere else."""
    preset = PRESETS[provider]
    address, name, key = preset.base_url or base_url.strip().rstrip("/"), name.strip(), key.strip()
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InspectorError("The base URL must look like http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query:
        raise InspectorError(
            "The base URL must not hold a key or password, since messages show it. Give the key separately."
        )
    if not name:
        raise InspectorError("Name the model that the server should use.")
    if preset.base_url and preset.key_name and not key:
        raise InspectorError(f"{provider} needs a key. Set {preset.key_name}, or enter one under Model in the app.")
    if not (key.isascii() and key.isprintable()):
        raise InspectorError("The key holds a character that keys do not have. Copy it again.")
    return ModelChoice(name, address.removesuffix("/chat/completions"), key)


def named_model(name: str | None, base_url: str | None) -> ModelChoice:
    """From a command's flags. A name alone means OpenAI, and no name means the stand-in."""
    if name is None and base_url is None:
        return ModelChoice()
    provider = "OpenAI" if base_url is None else "Other server"
    return choose_model(provider, name or "", os.environ.get(PRESETS[provider].key_name, ""), base_url or "")
