"""Asks a chat model whether a summary keeps a fact."""

import json
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from langchain_core.messages import HumanMessage, SystemMessage

from inspector.core.errors import InspectorError, ModelError
from inspector.core.secrets import redact
from inspector.core.verdicts.summary_match import Judge, Judgement, OpenFact, read_judgement
from inspector.models.private import private

# By the model's id() and the fact's key. Each value holds its model, so that the id is not used again.
_asked: LRUCache[tuple[int, str], tuple[object, Judgement]] = LRUCache(10_000)


@private
def ask_judge(model: Any, name: str, fact: OpenFact) -> Judgement:
    rules = Path(__file__).with_name("judge_prompt.txt").read_text("utf-8")
    given = json.dumps({"said": fact.said, "fact": fact.phrase, "summary": fact.summary}, ensure_ascii=False)
    try:
        reply = model.invoke([SystemMessage(rules), HumanMessage(given)])
    except InspectorError:
        raise
    except Exception as error:  # the user's own model can fail in any way
        raise ModelError(f"The judge {name} failed: {type(error).__name__}: {redact(str(error))}") from None
    return read_judgement(name, str(reply.text), fact.summary)


def judge_from(model: Any) -> Judge:
    """For a user's own model. It is asked only once about each fact and summary."""
    if not hasattr(model, "invoke"):
        raise InspectorError(f"judge must be a LangChain chat model, not a {type(model).__name__}.")
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    name = next((each for each in names if isinstance(each, str) and each), type(model).__name__)

    def judge(fact: OpenFact) -> Judgement:
        if (id(model), fact.key) not in _asked:
            _asked[id(model), fact.key] = (model, ask_judge(model, name, fact))
        return _asked[id(model), fact.key][1]

    return judge
