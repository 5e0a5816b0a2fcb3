"""What fills a call's input: its tokens by part, and its largest messages."""

from dataclasses import dataclass
from heapq import nlargest

from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.blocks import content_of
from inspector.core.thread.growing import with_earlier
from inspector.core.thread.history import History
from inspector.core.thread.prompt import EVIDENCE_ID, SUMMARY_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.stored_vs_sent import documents, state_read

PART_NAMES = {
    "system": "system prompt",
    "tool_schemas": "tool schemas",
    "summary": "summary",
    "evidence": "evidence",
    "human": "user",
    "ai": "AI",
    "tool": "tool results",
    "framing": "overhead",
    "thinking": "thinking",  # apart, because providers bill it differently
}
_LARGEST = 3
_LEAD_IN = 20  # tokens; a prompt that has only this much beside a summary or a passage counts as that part


@dataclass(frozen=True, slots=True)
class Breakdown:
    """One call's input, in tokens."""

    parts: dict[str, int]  # by the keys of PART_NAMES
    largest: tuple[Message, ...]

    @property
    def message_tokens(self) -> int:
        """What `input_tokens` means everywhere: all but the tool schemas."""
        return self.total - self.parts["tool_schemas"]

    @property
    def total(self) -> int:
        return sum(self.parts.values())


def breakdown(
    state: Checkpoint, call: Call, counter: TokenCounter, start: tuple[int, Breakdown] | None = None
) -> Breakdown:
    """`start` is the length and the breakdown of an earlier input that this one begins with."""
    known, earlier = start or (0, Breakdown(dict.fromkeys(PART_NAMES, 0), ()))
    schemas = sum(map(counter.one, call.schemas))
    parts = earlier.parts | {"framing": counter.overhead, "tool_schemas": schemas}
    passages = [passage["page_content"] for passage in documents(state)]
    pasteable = {"summary": [state.summary.text] if state.summary else [], "evidence": passages}
    stored_ids = {message.id for message in state.messages} if state.summary or passages else set()
    for message in call.input[known:]:
        tokens, part = counter.one(message), _own_part(state, message)
        if message.blocks:
            thinking = min(_thinking_tokens(message, counter), tokens)
            parts["thinking"] += thinking
            tokens -= thinking
        may_be_prompt = message.id not in stored_ids and part in ("system", "human")
        for name, texts in pasteable.items():
            found = "\n".join(text for text in texts if may_be_prompt and holds_text(message.text, text))
            if found:
                share = counter.one(Message(message.role, found))
                share = tokens if tokens - share <= _LEAD_IN else share
                parts[name] += share
                tokens -= share
        parts[part] += tokens
    candidates = dict.fromkeys((*earlier.largest, *call.input[known:]))
    return Breakdown(parts, tuple(nlargest(_LARGEST, candidates, key=counter.one)))


def breakdowns(history: History, counter: TokenCounter) -> dict[str, Breakdown]:
    """By call id. An input that only adds to its node's last one is not counted again from the start."""
    found: dict[str, Breakdown] = {}
    for call, earlier in with_earlier(history.calls):
        start = (len(earlier.input), found[earlier.id]) if earlier else None
        found[call.id] = breakdown(state_read(history, call), call, counter, start)
    return found


def _thinking_tokens(message: Message, counter: TokenCounter) -> int:
    empty = counter.one(Message("ai", ""))
    return sum(counter.one(Message("ai", text)) - empty for text in content_of(message.blocks).thinking)


def _own_part(state: Checkpoint, message: Message) -> str:
    if (
        message.id == SUMMARY_ID
        or message.is_summary
        or (state.summary and state.summary.message_id == message.id != "")
    ):
        return "summary"
    if message.id == EVIDENCE_ID:
        return "evidence"
    return message.role if message.role in ("system", "ai", "tool") else "human"
