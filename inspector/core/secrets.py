"""Telling a credential from other text, so that it can be masked."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

MASK = "********"
_NAME = re.compile(
    r"(?:api|access|secret|private|auth|license|openai|anthropic|azure|gemini|google|groq|mistral|openrouter|tavily)_?key"
    r"|(?:^|_)(?:token|secret|password|passwd|pwd|authorization|credentials?)$"
)
_HARMLESS_NAME = re.compile(
    r"(?:page|next|continuation|stop|eos|bos|pad|resume)_token$|_(?:id|name|env|path|file)$"
    r"|^(?:max|min|num|total|has|use|is|require)_"
)
_PLACEHOLDERS = ("true", "false", "yes", "no", "none", "null", "empty", "unused", "not-needed", "n/a")
_SHORTEST_TOKEN = 8
_VALUE = re.compile(
    r"\b(?:sk-(?![a-z-]{0,19}(?![\w*-]))[\w*-]{12,}"  # but not a few plain words, such as sk-learn-pipelines
    r"|(?:gsk|hf|ghp|lsv2)_\w{16,}|AIza[\w-]{30,}|AKIA[0-9A-Z]{16}|xox[abp]-[\w-]{10,})"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]{0,200}:([^/\s@]{1,200})@")


def secrets_in(metadata: Mapping[str, object]) -> dict[str, str]:
    """The credentials among a checkpoint's metadata, by key."""
    found = {}
    for key, value in metadata.items():
        if not isinstance(value, str) or not value:
            continue
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", str(key)).lower()
        if _NAME.search(name) and not _HARMLESS_NAME.search(name) and _could_be_secret(name, value):
            found[key] = value
        elif match := _VALUE.search(value):
            found[key] = match[0]
        elif match := _URL_PASSWORD.search(value):
            # In postgres:postgres@host, masking the bare word everywhere would give it away.
            found[key] = match[1] if value.count(match[1]) == 1 else f":{match[1]}@"
    return found


def mask_metadata(metadata: dict[str, Any]) -> set[str]:
    """Masks the credentials in place. Gives those to mask elsewhere too; a short one would blank out ordinary words."""
    found = secrets_in(metadata)
    for key, secret in found.items():
        metadata[key] = metadata[key].replace(secret, MASK)
    return {secret for secret in found.values() if len(secret) >= len(MASK) and secret.strip("*")}


def _could_be_secret(name: str, value: str) -> bool:
    """A setting named `token` is often a count or a word, while a password can be anything."""
    if value.lower() in _PLACEHOLDERS:
        return False
    return not name.endswith("token") or (len(value) >= _SHORTEST_TOKEN and not value.isdecimal())


def redact(text: str, known: Iterable[str] = ()) -> str:
    """The text without the known secrets and without anything shaped like a key."""
    for secret in filter(None, known):
        # A short secret, such as "e", would otherwise be found inside ordinary words.
        is_short = len(secret) < _SHORTEST_TOKEN
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)" if is_short else re.escape(secret), MASK, text)
    return _URL_PASSWORD.sub(lambda match: match[0].replace(f":{match[1]}@", f":{MASK}@"), _VALUE.sub(MASK, text))


def keys_in(text: str) -> list[str]:
    """All that `redact` would mask by its shape."""
    return [*_VALUE.findall(text), *_URL_PASSWORD.findall(text)]


def without_credentials(tool: Any) -> Any:
    """A remote MCP tool's entry among a request's tools can carry them."""
    if not isinstance(tool, dict):
        return tool
    return {key: value for key, value in tool.items() if key not in ("headers", "authorization", "authorization_token")}
