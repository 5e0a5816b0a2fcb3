"""ChatOpenAI whose failures name the cause and the next step.

They are translated inside the model because LangGraph stores a node's exception in the checkpoint's writes, and
a server may echo the key in its error.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai
from langchain_core import exceptions
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from inspector.core.errors import InspectorError, ProviderError
from inspector.core.secrets import redact
from inspector.core.words import shortened
from inspector.runtime.models import ModelChoice


class CallError(ProviderError, exceptions.ModelError):
    """LangChain's middleware tries a call again by itself, unless the error is one of its own and not retryable."""


class Provider(ChatOpenAI):
    _choice: ModelChoice = PrivateAttr()

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        with self._explained():
            result = super()._generate(*arguments, **options)
            if not result.generations:
                raise ValueError("no choices")
            return result

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        with self._explained():
            finished = began = False
            for chunk in super()._stream(*arguments, **options):
                began = True
                finished = finished or bool((chunk.generation_info or {}).get("finish_reason"))
                yield chunk
            if not finished:
                raise ConnectionError() if began else ValueError("no chunks")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            if self._choice.before_call:
                self._choice.before_call()
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, InspectorError) else explain(error, self._choice)
            raise CallError(redact(cause, [self._choice.key])) from None


def connect(choice: ModelChoice, *, streaming: bool) -> Provider:
    model = Provider(
        model=choice.name,
        base_url=choice.base_url,
        api_key=SecretStr(choice.key or "none"),  # left out, the client would send OPENAI_API_KEY to this address
        temperature=0,
        max_completion_tokens=choice.reply_limit,
        timeout=choice.timeout,
        max_retries=0,  # a retry is a second call, which the user decides on
        streaming=streaming,
        stream_usage=True,
        use_responses_api=False,
    )
    model._choice = choice
    return model


def explain(error: Exception, choice: ModelChoice) -> str:
    address, kind = choice.base_url, type(error).__name__
    if isinstance(error, openai.APITimeoutError) or "Timeout" in kind:
        return f"{address} sent nothing for {choice.timeout:g} seconds. Check the server, or use a faster model."
    if isinstance(error, ConnectionError) or kind in ("RemoteProtocolError", "ReadError"):
        return f"{address} dropped the connection before the reply was complete. Check the server."
    if isinstance(error, openai.APIConnectionError):
        return f"No complete answer from {address}. Start the server, or check the address and the network."
    if not isinstance(error, openai.APIError):
        return f"{address} answered with something that is not a chat completion. Check that the address ends in /v1."
    body = error.body if isinstance(error.body, dict) else {}
    said = shortened(redact(str(body.get("message") or error.message), [choice.key]), 200)
    status = getattr(error, "status_code", 0)
    if status in (401, 403):
        return f"{address} refused the key. Check that it is complete, and that it belongs to this provider."
    if status in (402, 429):
        return f"{address} reports a rate limit or no credit. Wait a minute, or check the account. It said: {said}"
    if status == 413 or any(sign in f"{said} {body}".lower() for sign in ("context", "too long", "too many tokens")):
        return f"The input is too long for the context of {choice.name}. Lower the budget or trim. It said: {said}"
    if status == 404:
        return f"{address} has no model {choice.name!r}, or is not an API. Check both. It said: {said}"
    return f"{address} answered with an error{f' ({status})' if status else ''}. Try again later. It said: {said}"
