"""The providers, and the address and options of one model."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from inspector.core.thread.prompt import STAND_IN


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
class Endpoint:
    """Where and how to call a model. Two are equal when they would give the same replies."""

    name: str = STAND_IN
    base_url: str = ""  # empty: the stand-in
    key: str = field(default="", repr=False, compare=False)
    timeout: float = field(default=60, repr=False, compare=False)
    reply_limit: int | None = None
    label: str = field(default="", repr=False, compare=False)  # what messages say in place of the address
    before_call: Callable[[], None] | None = field(default=None, repr=False, compare=False)
    stop: threading.Event | None = field(default=None, repr=False, compare=False)  # set by the Stop button

    @property
    def is_real(self) -> bool:
        return bool(self.base_url)

    @property
    def preset(self) -> Preset:
        spellings = (self.base_url, self.base_url.replace("//127.0.0.1:", "//localhost:"))
        return next((preset for preset in PRESETS.values() if preset.base_url in spellings), PRESETS["Other server"])
