"""ChatOpenAI whose failures name the cause and the next step.

They are translated inside the model because LangGraph stores a node's exception in the checkpoint's writes, and
a server may echo the key in its error.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai
from langchain_core import exceptions
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from inspector.core.errors import InspectorError, ProviderError, StoppedError
from inspector.core.secrets import redact
from inspector.core.thread.records import finish_reason
from inspector.core.verdicts.truncation import is_context_overflow
from inspector.core.words import shortened
from inspector.models.endpoint import Endpoint
from inspector.models.profiles import model_profile
from inspector.models.waiting import in_background, wait_for

_REASONING_MODELS = ("gpt-5", "gpt-6", "o1", "o3", "o4")  # for versions of them that have no profile
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|expired|missing|revoked)[\w ]{0,12}(?:key|token)|key.{0,20}(?:invalid|not valid)", re.I
)


# The oldest langchain-core that we support has no ModelError.
_LangChainError: Any = getattr(exceptions, "ModelError", exceptions.LangChainException)


class CallError(ProviderError, _LangChainError):  # type: ignore[misc]
    """LangChain's middleware tries a call again by itself, unless the error is one of its own and not retryable."""


class _ReplyError(Exception):
    """A failure that came with status 200."""

    def __init__(self, body: object) -> None:
        self.body = body


class Provider(ChatOpenAI):
    """Any server with OpenAI's API."""

    _choice: Endpoint = PrivateAttr()
    _last_content: float = PrivateAttr(0)  # when the server last sent more than a keep-alive

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        with self._explained():
            result = wait_for(partial(super()._generate, *arguments, **options), self._choice.stop, self._is_overdue)
            if not result.generations:
                raise ValueError("no choices")
            _finish_reason(result.generations[0])
            return result

    def _create_chat_result(self, response: Any, *arguments: Any) -> ChatResult:
        """LangChain drops an error that stands inside a choice, where OpenRouter puts it."""
        for part in (response, *(getattr(response, "choices", None) or ())):
            if error := getattr(part, "error", None):
                raise _ReplyError(error)
        return super()._create_chat_result(response, *arguments)

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        with self._explained():
            finished = began = False
            stream = partial(super()._stream, *arguments, **options)
            for chunk in in_background(stream, self._choice.stop, self._is_overdue):
                began = True
                if chunk.message.content:
                    self._last_content = time.monotonic()
                finished = bool(_finish_reason(chunk) or chunk.message.response_metadata.get("status")) or finished
                yield chunk
            if not finished:
                raise ConnectionError() if began else ValueError("no chunks")

    def _convert_chunk_to_generation_chunk(self, chunk: dict[str, Any], *arguments: Any) -> ChatGenerationChunk | None:
        """Reasoning and tool calls are content too, and LangChain drops the reasoning."""
        deltas = [choice.get("delta") or {} for choice in chunk.get("choices") or ()]
        if any(value for delta in deltas for name, value in delta.items() if name != "role"):
            self._last_content = time.monotonic()
        return super()._convert_chunk_to_generation_chunk(chunk, *arguments)

    def _is_overdue(self) -> bool:
        return time.monotonic() - self._last_content > self._choice.timeout

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            if self._choice.before_call:
                self._choice.before_call()
            self._last_content = time.monotonic()
            yield
        except Exception as error:
            if isinstance(error, StoppedError | TimeoutError):
                self.root_client.close()  # ends the request that is still waiting
            raise CallError(str(error) if isinstance(error, InspectorError) else explain(error, self._choice)) from None


def _finish_reason(generation: ChatGeneration) -> str:
    reason = finish_reason({**generation.message.response_metadata, **(generation.generation_info or {})})
    if reason.startswith(("error", "failed")):
        raise _ReplyError("The model stopped with an error before its reply was complete.")
    return reason


def connect(choice: Endpoint) -> Provider:
    key = choice.key or "none"  # left out, the client would send OPENAI_API_KEY to this address
    options = _model_options(choice)
    if not choice.preset.is_openai:
        options["default_headers"] = {"Authorization": f"Bearer {key}"}
        options["model_kwargs"] = {"extra_headers": dict.fromkeys(_account_headers(), openai.Omit())}
    if choice.reply_limit and choice.preset.reply_limit_name == "max_completion_tokens":
        options["max_completion_tokens"] = choice.reply_limit
    elif choice.reply_limit:
        options["extra_body"] = {choice.preset.reply_limit_name: choice.reply_limit}
    model = Provider(
        model=choice.name,
        base_url=choice.base_url,
        api_key=SecretStr(key),
        timeout=choice.timeout,
        max_retries=0,  # a retry is a second call, which the user decides on
        http_client=openai.DefaultHttpxClient(),  # its own, so that it can be closed
        stream_usage=True,
        cache=False,
        **options,
    )
    model._choice = choice
    return model


def _model_options(choice: Endpoint) -> dict[str, Any]:
    """What a model accepts, from LangChain's model profiles."""
    name = choice.name.removeprefix("openai/")
    profile = model_profile(name)
    if name.startswith(_REASONING_MODELS) or profile.get("reasoning_output"):
        # These refuse a temperature, and many take tools only with reasoning off or through the Responses API.
        can_stop_reasoning = "none" in profile.get("reasoning_effort_levels", ()) and profile.get("temperature")
        if not can_stop_reasoning:
            return {"use_responses_api": choice.preset.is_openai}
        return {"temperature": 0, "reasoning_effort": "none", "use_responses_api": False}
    return {"temperature": 0, "use_responses_api": False}


def _account_headers() -> list[str]:
    """The client adds these from OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, whatever the address."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]


def explain(error: Exception, choice: Endpoint) -> str:
    address, kind = choice.label or f"The server at {choice.base_url}", type(error).__name__
    if isinstance(error, openai.APITimeoutError) or "Timeout" in kind:
        return f"{address} sent nothing for {choice.timeout:g} seconds. Check the server, or use a faster model."
    if isinstance(error, ConnectionError) or kind in ("RemoteProtocolError", "ReadError"):
        return f"{address} dropped the connection before the reply was complete. Check the server."
    if isinstance(error, openai.APIConnectionError):
        return f"{address} gave no complete answer. Start it, or check the address and the network."
    if not isinstance(error, openai.APIError | _ReplyError):
        return f"{address} answered with something that is not a chat completion. Check that the address ends in /v1."
    body = error.body if isinstance(error.body, dict) else {"message": error.body}
    details = body.get("metadata") if isinstance(body.get("metadata"), dict) else {}
    said = " ".join(str(part) for part in (body.get("message") or error, *_causes(details)))
    status = getattr(error, "status_code", 0) or (int(code) if (code := str(body.get("code"))).isdecimal() else 0)
    cause = _cause(status, f"{said} {body.get('code')} {body.get('type')}", choice)
    # Only the server's words are searched for the key. Ours do not hold it, and a short key could match them.
    hidden = [choice.key, urlsplit(choice.base_url).hostname or ""] if choice.label else [choice.key]
    return cause if status == 401 else f"{cause} It said: {shortened(redact(said, hidden), 400)}"


def _causes(details: Any) -> list[object]:
    """OpenRouter passes on the provider's own error, and the reasons for a moderation block."""
    return [details[key] for key in ("raw", "reasons") if details.get(key)]


def _cause(status: int, said: str, choice: Endpoint) -> str:
    address = choice.label or f"The server at {choice.base_url}"
    if status == 401 or (status == 403 and _BAD_KEY.search(said)):
        return f"{address} refused the key. Check that it is complete, and that it belongs to this provider."
    if status == 403:
        return f"{address} did not allow this request. The cause can be moderation, the region or the account's rights."
    if status in (402, 429):
        return f"{address} reports a rate limit or no credit. Wait a minute, or check the account."
    if status == 413 or is_context_overflow(said):
        return f"The input is too long for the context of {choice.name}. Lower the budget or trim."
    if status == 404:
        return f"{address} has no model {choice.name!r}, or is not an API. Check both."
    if status in (400, 422):
        return f"{address} refused the request ({status})."
    return f"{address} answered with an error{f' ({status})' if status else ''}. Try again later."
