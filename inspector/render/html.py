"""Jinja with autoescape, and the one symbol and wording of each status. Its colour is in `static/panels.css`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from jinja2 import Environment, FunctionLoader, StrictUndefined

from inspector.core.thread.messages import to_json
from inspector.core.thread.prompt import model_label
from inspector.core.verdicts.stored_vs_sent import Status
from inspector.core.verdicts.tracing import Trace
from inspector.core.words import counted, differing_words, shortened
from inspector.render.markdown import markdown_html, plain_text

MARKS: dict[str, tuple[str, str]] = {
    Status.STORED: ("•", "stored"),
    Status.SENT: ("✓", "sent"),
    Status.WITHHELD: ("○", "not sent"),
    Status.CHANGED: ("≠", "changed"),
    Status.UNKNOWN: ("?", "unknown"),
    Status.NEW: ("+", "new"),
    Status.EDITED: ("✎", "edited"),
    Status.REMOVED: ("✕", "removed"),
    Status.FROM_STATE: ("✓", "from state"),
    Status.FROM_SUMMARY: ("Σ", "the summary"),
    Status.EVIDENCE: ("§", "evidence"),
    Status.ADDED: ("◆", "added by the node"),
    "pasted": ("✓", "in a prompt"),
    "needed": ("★", "needed"),
    "followed": ("★", "followed"),
    "marked": ("★", "look here"),
    "in_summary": ("Σ", "in the summary"),
    "summarized": ("Σ", "left to the summary"),
    "unclear": ("?", "unclear"),
    "to_check": ("?", "to check"),
    "lost": ("✕", "lost"),
    "yes": ("✓", "yes"),
    "no": ("✕", "no"),
    "error": ("✕", "error"),
    "warning": ("!", "warning"),
    "info": ("i", "info"),
}
PAGE_SIZE = 30
TEXT_LIMIT = 600
_LONGEST_SENTENCE = 300
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """The part of a long list that is in view."""

    key: str
    number: int
    start: int
    items: Sequence[T]
    earlier: int  # how many items lie before this page,
    later: int  # and after it


@dataclass(frozen=True, slots=True)
class Paging:
    """Which page of each list is open, and which long texts are shown whole. A report shows everything."""

    pages: Mapping[str, int] = field(default_factory=dict)
    whole: frozenset[str] = frozenset()
    everything: bool = False

    def page(self, key: str, items: Sequence[T], focus: int = -1, size: int = PAGE_SIZE) -> Page[T]:
        """Pages count back from the end, so the newest is always full. `focus` is the item to open on."""
        total = len(items)
        size = max(total, 1) if self.everything else size
        last = max(total - 1, 0) // size
        number = min(max(self.pages.get(key, (total - 1 - focus % max(total, 1)) // size), 0), last)
        stop = total - number * size
        start = max(stop - size, 0)
        if focus == 0 and number == last:  # a list that is read from the top starts on a full page too
            stop = min(size, total)
        return Page(key, number, start, items[start:stop], start, total - stop)

    def shows_whole(self, key: str) -> bool:
        return self.everything or key in self.whole


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_template),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "MARKS": MARKS,
        "TEXT_LIMIT": TEXT_LIMIT,
        "stylesheet": stylesheet,
        "side_by_side": side_by_side,
    }
    environment.filters |= {
        "counted": counted,
        "shortened": shortened,
        "json": to_json,
        "markdown": markdown_html,
        "plain": plain_text,
        "model": model_label,
        "n": "{:,}".format,
    }
    return environment


def _template(name: str) -> str:
    """Without its indentation, which would be sent again with every click."""
    return re.sub(r"(?m)^ +", "", (Path(__file__).with_name("templates") / name).read_text("utf-8"))


def render(template: str, **values: Any) -> str:
    # A damaged store can hold half a character, which no encoding carries.
    return _environment().get_template(f"{template}.html").render(values).encode(errors="replace").decode()


@cache
def stylesheet() -> str:
    return "\n".join(file.read_text("utf-8") for file in sorted(Path(__file__).parent.rglob("*.css")))


def side_by_side(traced: Trace) -> list[list[tuple[str, bool]]]:
    """An open fact's own sentence and the summary's closest one, each with the words that the other lacks."""
    if not traced.open_fact:
        return []
    said, written = (shortened(plain_text(text), _LONGEST_SENTENCE) for text in (traced.open_fact.said, traced.quote))
    return [differing_words(said, written), differing_words(written, said)]


def table_html(heads: Sequence[str], rows: Sequence[Sequence[Any]], paging: Paging, *, even: bool = False) -> str:
    """A cell is text, a mark `{status, words, note}`, a button `{action, value, words}`, or a list of cells.

    It can also be `{code}`, a model's text as `{prose}`, or a fact as `{trace}`.
    """
    return render("table", heads=heads, rows=rows, paging=paging, even=even)
