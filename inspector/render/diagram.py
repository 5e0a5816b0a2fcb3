"""A graph's nodes and edges in Graphviz's DOT language."""

from collections.abc import Collection, Sequence

Edge = tuple[str, str, bool]  # source, target, and whether it is conditional
_RAN = 'fillcolor="#0b62b8" fontcolor=white class=ran'


def diagram_dot(edges: Sequence[Edge], ran: Collection[str]) -> str:
    lines = [
        "rankdir=LR; bgcolor=transparent",
        'node [shape=box style="rounded,filled" fillcolor="#f3f5f8" color="#8892a0" fontname="sans-serif"]',
        'edge [color="#8892a0"]',
    ]
    lines += [f"{_quoted(name)} [{_RAN}]" for name in ran]
    for source, target, is_conditional in edges:
        lines.append(f"{_quoted(source)} -> {_quoted(target)} [style={'dashed' if is_conditional else 'solid'}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _quoted(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
