"""What a `Thread` hands out: its checkpoints, its calls and a traced phrase."""

from dataclasses import dataclass, field
from datetime import datetime

from inspector.core.thread.records import Message, Usage
from inspector.core.words import counted, printable


@dataclass(frozen=True, repr=False)
class CheckpointView:
    """The state after one step, and what that step did to the messages.

    >>> thread.checkpoints[-1]
    Checkpoint(step 4, answer: 4 messages, +1)
    """

    id: str
    parent_id: str | None
    step: int
    source: str
    node: str | None
    messages: list[Message]
    summary: str | None
    added: list[Message]
    removed: list[Message]

    def __repr__(self) -> str:
        changes = "".join(f", {sign}{len(each)}" for sign, each in (("+", self.added), ("-", self.removed)) if each)
        size = counted(len(self.messages), "message")
        return printable(f"Checkpoint(step {self.step}, {self.node or self.source}: {size}{changes})")


@dataclass(frozen=True, repr=False)
class CallView:
    """One model call. `withheld`, `changed` and `unknown` are stored messages; those in none of them were sent.

    >>> thread.calls[-1].withheld
    [Message(human: 'I am allergic to sesame.'), Message(ai: 'Noted.')]
    """

    id: str
    node: str
    step: int | None
    input: list[Message]
    input_tokens: int
    parts: dict[str, int]
    withheld: list[Message]
    changed: list[Message]
    unknown: list[Message]
    output: Message | None
    error: str | None
    agent: str | None = None
    model: str = ""
    time: datetime | None = None
    usage: Usage | None = None  # as the provider reported it

    def __repr__(self) -> str:
        size = f"{counted(len(self.input), 'message')}, {counted(self.input_tokens, 'token')}"
        return printable(f"Call({self.node or 'model'}: {size}, {len(self.withheld)} withheld)")


@dataclass(frozen=True, repr=False)
class TraceView:
    """Whether a fact reached one call. `status` is sent, in_summary, lost, unclear or unknown.

    When it reached the call, `where` names the part of the input that has it.

    >>> thread.trace("sesame")
    Trace('sesame': lost, trimmed, at step 4)
    """

    phrase: str
    status: str
    cause: str = ""
    step: int | None = None  # where it was lost
    quote: str = ""
    call: CallView | None = field(default=None, compare=False)
    where: str = ""
    is_summarized: bool = False  # it rests on a summary that a replay wrote offline
    to_check: str = ""  # the user's sentence, if a reader has to compare it with `quote`
    judge: str | None = None  # the model that was asked

    def __repr__(self) -> str:
        at_step = "" if self.step is None else f"at step {self.step}"
        told = filter(None, [self.status, self.cause, at_step, self.judge and f"judged by {self.judge}"])
        agent = f" for {self.call.agent!r}" if self.call and self.call.agent else ""
        return printable(f"Trace({self.phrase!r}{agent}: {', '.join(told)})")


@dataclass(frozen=True, repr=False)
class NeedView:
    """A value that a tool call took from an earlier message. `status` is sent, summarized, lost or unknown."""

    value: str
    source: Message | None  # None: a replay never stored the message that supplied it
    call: CallView
    status: str
    tool: str
    cause: str = ""

    def __repr__(self) -> str:
        return printable(f"Need({self.value!r} for {self.tool}: {', '.join(filter(None, [self.status, self.cause]))})")


@dataclass(frozen=True, repr=False)
class Difference:
    """How one call's input differs from the recorded one. A changed message is given as it is in the replay."""

    call: CallView | None  # None: the replay did not make this recorded call
    missing: list[Message]
    added: list[Message]
    changed: list[Message]
    note: str
    lines: list[str]  # the same in words

    def __repr__(self) -> str:
        return printable(f"Difference({self.call.node if self.call else 'no call'}: {'; '.join(self.lines)})")
