"""A summary replaces messages, so the node that writes one must stop unless it is whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from inspector.core.errors import ModelError
from inspector.core.thread.records import finish_reason, is_cut_off


def complete_summary(summary: AIMessage) -> AIMessage:
    reason = finish_reason(summary.response_metadata)
    if is_cut_off(reason):
        raise ModelError("The summary was cut off, so nothing was replaced. Raise the reply limit, then retry.")
    if reason.startswith("content_filter") or summary.additional_kwargs.get("refusal"):
        raise ModelError("The provider blocked the summary, so nothing was replaced. Retry, or use another model.")
    if not summary.text.strip():
        raise ModelError("The model wrote an empty summary, so nothing was replaced. Raise the reply limit, or retry.")
    return summary


@contextmanager
def watched(model: BaseChatModel) -> Iterator[BaseChatModel]:
    """A copy of the model for code that hides its replies. The last one is checked when the block ends."""
    watcher = _LastOutcome()
    own = model.callbacks if isinstance(model.callbacks, list) else []
    yield model.model_copy(update={"callbacks": [*own, watcher]})
    if isinstance(watcher.outcome, BaseException):  # some releases of the middleware store the error as the summary
        raise watcher.outcome
    if watcher.outcome:
        complete_summary(watcher.outcome)


class _LastOutcome(BaseCallbackHandler):
    outcome: AIMessage | BaseException | None = None

    def on_llm_end(self, response: Any, **details: Any) -> None:
        self.outcome = response.generations[0][0].message

    def on_llm_error(self, error: BaseException, **details: Any) -> None:
        self.outcome = error
