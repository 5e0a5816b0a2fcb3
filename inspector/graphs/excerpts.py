"""Cuts what a script needs out of this package's own source, so that the script cannot drift from the app."""

import ast
import inspect
from dataclasses import dataclass
from functools import cache

from inspector.core import prompt, words
from inspector.core import scenario as scenarios
from inspector.graphs import nodes as graph
from inspector.graphs import tools as toolbox
from inspector.strategies import strategy as strategies

_MODULES = (prompt, scenarios, words, strategies, toolbox, graph)
_IMPORTS = """
import runpy
from dataclasses import replace
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import RemoveMessage, convert_to_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
"""


@dataclass(frozen=True, slots=True)
class _Definition:
    source: str
    uses: set[str]


def needed_by(body: str) -> str:
    """The imports and definitions that some code uses, and those that they use in turn."""
    definitions, imports = _definitions()
    wanted: set[str] = set()
    pending = _names(ast.parse(body))
    while pending:
        wanted.add(name := pending.pop())
        pending |= (definitions[name].uses if name in definitions else set()) - wanted
    by_module: dict[str, list[str]] = {}
    for name in sorted(wanted & imports.keys()):
        by_module.setdefault(imports[name], []).append(name)
    lines = [f"import {name}" for name in by_module.pop("", [])]
    lines += [f"from {module} import {', '.join(names)}" for module, names in sorted(by_module.items())]
    text = "\n".join(lines) + "\n"
    for source in (definition.source for name, definition in definitions.items() if name in wanted):
        text += f"\n\n{source}\n" if "\n" in source else f"\n{source}"
    return text.replace("\n\n\n\n", "\n\n\n").strip()


@cache
def _definitions() -> tuple[dict[str, _Definition], dict[str, str]]:
    """The top-level definitions by name, and the module that each imported name comes from."""
    definitions = {}
    imports: dict[str, str] = {}
    for source in (_IMPORTS, *map(inspect.getsource, _MODULES)):
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", "")
                imports |= {alias.name: module for alias in node.names if not module.startswith("inspector")}
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                text = "\n".join(line.partition("  # type:")[0] for line in lines[start - 1 : node.end_lineno])
                definitions[name] = _Definition(text, _names(node))
    return definitions, imports


def _names(tree: ast.AST) -> set[str]:
    """The names that code reads and does not bind itself."""
    nodes = list(ast.walk(tree))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return {node.id for node in nodes if isinstance(node, ast.Name)} - bound
