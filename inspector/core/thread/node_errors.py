"""The error of a node. LangGraph stores only its `repr`, so it is taken apart here, once."""

import ast
import re
from dataclasses import dataclass

_REPR = re.compile(r"""(\w+)\(('.*'|".*"|)\)""", re.DOTALL)
_OUR_KINDS = ("CallError", "InspectorError", "ModelError", "ProviderError", "StoppedError")


@dataclass(frozen=True, slots=True)
class NodeError:
    """An exception's class and its text."""

    kind: str
    text: str

    def __str__(self) -> str:
        """Our own errors are whole sentences, so their class adds nothing."""
        return self.text if self.kind in _OUR_KINDS else ": ".join(filter(None, [self.kind, self.text]))


def read_error(stored: str) -> NodeError:
    parts = _REPR.fullmatch(stored)
    if not parts:
        return NodeError("", stored)
    try:
        return NodeError(parts[1], str(ast.literal_eval(parts[2] or "''")))
    except (ValueError, SyntaxError):
        return NodeError("", stored)
