"""Which model answers: the stand-in, a preset provider, or any OpenAI-compatible address."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel

from inspector.core.errors import InspectorError
from inspector.core.prompt import STAND_IN
from inspector.models.standin_model import StandIn


@dataclass(frozen=True, slots=True)
class Preset:
    """A provider: its address, its key, its default model and what its API needs."""

    base_url: str  # empty: the user names one
    key_name: str  # empty: it takes no key
    model: str
    is_openai: bool = False  # only it gets the account's headers, and it has the Responses API
    reply_limit_name: str = "max_completion_tokens"


PRESETS = {
    "OpenAI": Preset("https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6-luna", is_openai=True),
    "OpenRouter": Preset("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/gpt-6-luna"),
    "Ollama": Preset("http://localhost:11434/v1", "", "llama3.2", reply_limit_name="max_tokens"),
    "Other server": Preset("", "INSPECTOR_API_KEY", ""),
}


@dataclass(frozen=True, slots=True)
class ModelChoice:
    """Saved runs are found again by its repr, so that holds only what can change a reply."""

    name: str = STAND_IN
    base_url: str = ""  # empty: the stand-in
    key: str = field(default="", repr=False, compare=False)
    timeout: float = field(default=60, repr=False, compare=False)
    reply_limit: int | None = None
    before_call: Callable[[], None] | None = field(default=None, repr=False, compare=False)

    @property
    def is_real(self) -> bool:
        return bool(self.base_url)

    @property
    def preset(self) -> Preset:
        spellings = (self.base_url, self.base_url.replace("//127.0.0.1:", "//localhost:"))
        return next((preset for preset in PRESETS.values() if preset.base_url in spellings), PRESETS["Other server"])

    def build(self, *, streaming: bool = False) -> BaseChatModel:
        if not self.is_real:
            return StandIn()
        from inspector.models.provider import connect  # a second of imports that the stand-in does not need

        return connect(self, streaming=streaming)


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
