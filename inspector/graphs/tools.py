"""The tools that a scenario can name."""

from collections.abc import Callable, Iterable

from langgraph.prebuilt import ToolNode

from inspector.core.errors import InspectorError


def add(a: float, b: float) -> float:
    """Add two numbers: the sum of a plus b."""
    return tidy(a + b)


def multiply(a: float, b: float) -> float:
    """Multiply two numbers: the product of a times b."""
    return tidy(a * b)


def divide(a: float, b: float) -> float:
    """Divide two numbers: the quotient of a divided by b."""
    return tidy(a / b)


def tidy(number: float) -> float:
    """42, not 42.0, and 0.3, not 0.30000000000000004."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else float(f"{number:.15g}")


def tool_node(tools: list[Callable[..., float]]) -> ToolNode:
    # By default ToolNode lets a tool's own exception end the run, with the call unanswered.
    return ToolNode(tools, handle_tool_errors=True)


TOOLS: dict[str, Callable[..., float]] = {tool.__name__: tool for tool in (add, multiply, divide)}


def tools_named(names: Iterable[str]) -> list[Callable[..., float]]:
    if unknown := [name for name in names if name not in TOOLS]:
        raise InspectorError(f"There is no built-in tool {unknown[0]!r}. Use {', '.join(TOOLS)}.")
    return [TOOLS[name] for name in dict.fromkeys(names)]
