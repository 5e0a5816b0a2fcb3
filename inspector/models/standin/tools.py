"""Calls tools from their schemas alone: the name and description pick the tool, and the messages fill it in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.thread.messages import turn_start
from inspector.core.thread.records import Message
from inspector.core.words import content_words, is_question, stem, words
from inspector.models.standin.statements import statements

_OPERAND = re.compile(
    r"(?P<number>(?:(?<![\w.])|(?<=\dx))-?(?:\d{1,100}(?:,\d{3})*(?:\.\d+)?|\.\d+))"
    r"|\b(?:that|it|(?:the|this) (?:result|answer|total))\b",
    re.IGNORECASE,
)
_RESULT = re.compile(r"(?:The result is )?(-?\d{1,300}(?:\.\d+)?(?:e[+-]?\d+)?)\.?")
_TEXT_VALUE = re.compile(r"[\"“]([^\"”]+)[\"”]|(?:\b(?:that|to|as|is|for|about)\b|:)\s+(.+?)[.!?]*$", re.IGNORECASE)
_SIGNS = {"+": " plus ", "*": " times ", "×": " times ", "/": " divided ", "÷": " divided "}
_NUMERIC = ("integer", "number")


@dataclass(frozen=True, slots=True)
class ToolRequest:
    """A tool call that the stand-in wants to make."""

    name: str
    arguments: Mapping[str, object]


def use_tools(messages: Sequence[Message], schemas: Sequence[Mapping[str, Any]]) -> ToolRequest | str | None:
    """A tool to call, words to say (a result, or a request for what is missing), or None when no tool fits."""
    if not messages:
        return None
    start = turn_start(messages)
    clauses = re.split(r"\bthen\b", messages[start].text, flags=re.IGNORECASE)
    steps = [(clause, tool) for clause in clauses if (tool := _best_tool(clause, schemas))]
    results = [message.text for message in messages[start:] if message.role == "tool"]
    if results and (len(results) >= len(steps) or results[-1].startswith("Error")):
        return (
            f"The result is {results[-1]}." if _RESULT.fullmatch(results[-1]) else f"A tool returned: “{results[-1]}”"
        )
    return _fill(*steps[len(results)], messages) if steps else None


def _parameters(tool: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    return tool.get("parameters", {}).get("properties", {})  # type: ignore[no-any-return]


def _best_tool(clause: str, schemas: Sequence[Mapping[str, Any]]) -> Mapping[str, Any] | None:
    spelled = re.sub(r"(?<=[\d\s])[+*×/÷](?=\s*-?\d)", lambda sign: _SIGNS[sign[0]], clause)
    asked, said = content_words(spelled), {stem(word) for word in words(spelled)}

    def score(tool: Mapping[str, Any]) -> int:
        name = words(tool["name"])
        shared = len(asked & content_words(tool.get("description", "")) - content_words(tool["name"]))
        named = len(asked & content_words(tool["name"]))
        kinds = [parameter.get("type") for parameter in _parameters(tool).values()]
        if kinds and all(kind in _NUMERIC for kind in kinds):
            # "Add milk to the list" names the tool and gives it nothing to work on.
            return 2 * named + shared if _OPERAND.search(clause) or len(asked) == named + shared else 0
        verb = stem(name[0]) in said
        if kinds and is_question(clause.strip()) and not verb and not _TEXT_VALUE.search(clause):
            return 0
        # A question is after a tool that takes nothing; an order is after one that takes something.
        fits = is_question(clause.strip()) != bool(kinds)
        return 2 * named + shared + verb + fits if named or verb or shared >= 2 else 0

    best = max(schemas, key=score, default=None)
    return best if best and score(best) else None


def _fill(clause: str, tool: Mapping[str, Any], messages: Sequence[Message]) -> ToolRequest | str:
    last = _last_result(messages)
    found = list(_OPERAND.finditer(clause))
    wanted = sum(parameter.get("type") in _NUMERIC for parameter in _parameters(tool).values())
    figures = [match for match in found if match["number"]]
    operands = [match["number"] or last for match in (figures if len(figures) >= wanted else found)]
    if len(operands) == wanted - 1 and len(figures) == len(found):  # "Now divide by 4."
        known = content_words(f"{tool['name']} {tool.get('description', '')} next finally")
        if content_words(_OPERAND.sub(" ", clause)) - known:  # "Multiply 2 by three."
            return f"{tool['name']} takes {wanted} numbers, and I read only figures. Which should I use?"
        operands.insert(0, last)
    if len(operands) > wanted > 0:
        return f"{tool['name']} takes {wanted} numbers and I was given {len(operands)}. Which should I use?"
    arguments: dict[str, object] = {}
    for name, parameter in _parameters(tool).items():
        if parameter.get("type") in _NUMERIC:
            operand = operands.pop(0) if operands else None
            value: object = operand and _number(operand)
        else:
            value = _text_value(clause, parameter)
        if value is not None:
            arguments[name] = value
        elif name in tool["parameters"].get("required", ()):
            what = "number" if parameter.get("type") in _NUMERIC else name.replace("_", " ")
            return f"Which {what} do you mean? It is not in the messages I was given."
    return ToolRequest(tool["name"], arguments)


def _last_result(messages: Sequence[Message]) -> str | None:
    said = (s.text for s in reversed(statements(messages)) if s.speaker in ("tool", "ai", "summary"))
    return next((match[1] for text in said if (match := _RESULT.fullmatch(text))), None)


def _number(text: str) -> int | float:
    text = text.replace(",", "")
    # A checkpoint cannot hold an integer beyond 64 bits.
    return int(text) if text.lstrip("-").isdigit() and len(text) < 19 else float(text)


def _text_value(clause: str, parameter: Mapping[str, Any]) -> object:
    if options := parameter.get("enum"):
        return next((option for option in options if str(option).casefold() in words(clause)), None)
    quoted = re.search(r"[\"“]([^\"”]+)[\"”]", clause)
    match = quoted or _TEXT_VALUE.search(clause.strip())
    return match[match.lastindex or 0] if match else None
