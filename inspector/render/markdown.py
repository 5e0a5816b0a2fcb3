"""A model's Markdown, as HTML that can neither run nor load anything, and as plain text."""

import re

from markdown_it import MarkdownIt

from inspector.core.memory_cache import memoize

_LONGEST = 20_000  # characters; a longer text is shown as it is
_SIGNS = re.compile(r"\*\*|`|(?<!\S)\*\w[^*\n]*\*(?!\w)|^\s*(?:#{1,6}|[-*>]|\d+\.) |^\|", re.MULTILINE)
_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_parser.disable(["image", "link", "autolink", "reference"])


def is_markdown(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_SIGNS.search(text))


@memoize(16, lambda text: 3 * len(text))
def markdown_html(text: str) -> str:
    """Empty for a text that has no Markdown."""
    return str(_parser.render(_with_headings_apart(text))) if is_markdown(text) else ""


@memoize(16, lambda text: 2 * len(text))
def plain_text(text: str) -> str:
    """Without the signs of Markdown. Each block is a line."""
    if not is_markdown(text):
        return text
    lines, lead = [], ""
    for token in _parser.parse(_with_headings_apart(text)):
        if token.type == "list_item_open":
            lead = f"{token.info}. " if token.info else "• "
        elif token.content:
            words = (each.content or ("\n" if "break" in each.type else "") for each in token.children or [token])
            lines.append(lead + "".join(words).strip())
            lead = ""
    return "\n".join(lines)


def _with_headings_apart(text: str) -> str:
    """A node often puts a few words of its own before a summary, on the line of its first heading."""
    return re.sub(r"\A([^\n]*?:) (?=#{1,6} )", r"\1\n\n", text)
