"""Token counts: o200k_base as ChatOpenAI counts it, or LangChain's approximation when the vocabulary is not there."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha1
from pathlib import Path

from inspector.core.cost.prices import ESTIMATE, EXACT, TokenCounter
from inspector.core.memory_cache import memoize
from inspector.core.thread.blocks import content_of
from inspector.core.thread.history import History
from inspector.core.thread.messages import OPENAI_ROLES
from inspector.core.thread.records import Message, size_of

HOW_TO_GET_EXACT = (
    "For exact counts, start the app once with a network connection, or point TIKTOKEN_CACHE_DIR at a folder "
    "that holds o200k_base. Then start a new thread."
)
VOCABULARY_URL = b"https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
_DOWNLOAD_SECONDS = 2
_LOAD_SECONDS = 20
_LOW_DETAIL_IMAGE = 85
_ENDLESS_RUN = re.compile(r"((?<!\S)\S{5000,}|(?<!\s)\s{5000,})")  # tiktoken takes quadratic time on these

_encoders: list[Callable[[str], list[int]]] = []


def counter(wanted: str = EXACT) -> TokenCounter:
    """The wanted counter, or the estimate when the vocabulary cannot be had."""
    if wanted == EXACT:
        load_vocabulary()
        if _encoders:
            return TokenCounter(EXACT, _exact, 3)
    return TokenCounter(ESTIMATE, _approximate, 0)


def counter_for(history: History) -> TokenCounter:
    """The vocabulary takes time and memory to load, so a thread with no calls to count does without it."""
    return counter() if history.calls else counter(ESTIMATE)


def count(messages: Sequence[Message]) -> int:
    """For callers that may have nothing to count: the vocabulary is loaded only on the first use."""
    return counter()(messages)


@cache
def load_vocabulary() -> None:
    """Waits briefly, once. tiktoken's download has no time-out, so it goes on in the background."""
    loading, seconds = start_loading()
    loading.join(seconds)


@cache
def start_loading() -> tuple[threading.Thread, float]:
    from platformdirs import user_cache_dir

    # tiktoken's own default is the temporary folder, which a reboot empties.
    folder = os.environ.setdefault("TIKTOKEN_CACHE_DIR", user_cache_dir("state-inspector"))
    on_disk = Path(folder, sha1(VOCABULARY_URL, usedforsecurity=False).hexdigest()).is_file()
    loading = threading.Thread(target=_load, daemon=True)
    loading.start()
    return loading, _LOAD_SECONDS if on_disk else _DOWNLOAD_SECONDS


def _load() -> None:
    import tiktoken

    try:
        _encoders.append(tiktoken.get_encoding(EXACT).encode_ordinary)
    except (OSError, ValueError):  # no network, or a download with the wrong hash
        return


def _length(text: str) -> int:
    pieces = _ENDLESS_RUN.split(text)
    runs = [run[start : start + 5000] for run in pieces[1::2] for start in range(0, len(run), 5000)]
    return sum(len(_encoders[0](piece)) for piece in (*pieces[::2], *runs))


@memoize(32, size_of)
def _exact(message: Message) -> int:
    content = content_of(message.blocks)
    texts = [OPENAI_ROLES.get(message.role, message.role), *(content.texts if message.blocks else [message.text])]
    texts += [text for call in message.tool_calls for text in (call.name, call.arguments)] or content.tool_calls
    texts += [*content.thinking, content.compaction or ""]
    total = 3 + sum(map(_length, texts)) + _LOW_DETAIL_IMAGE * content.small_images
    if message.role == "tool":  # its name is not sent
        return total + 3
    return total + (_length(message.name) + 1 if message.name else 0)


@memoize(32, size_of)
def _approximate(message: Message) -> int:
    from langchain_core.messages.utils import count_tokens_approximately

    from inspector.models.conversion import to_langchain

    return count_tokens_approximately([to_langchain(message)])
