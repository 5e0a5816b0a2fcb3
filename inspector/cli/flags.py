"""The flags that several commands share."""

from typing import Any

import click

from inspector.core.errors import InspectorError
from inspector.core.setup.settings import LARGEST_NUMBER

COUNT = click.IntRange(0, LARGEST_NUMBER)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
calls_flag = click.option("--calls", metavar="FILE", help="Call records written by Recorder.")


class Text(click.types.StringParamType):
    """Python keeps bytes that are not UTF-8 in a form that no database or model can take."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value.encode()
        except UnicodeEncodeError:
            name = param.opts[0] if param else "An argument"
            raise InspectorError(f"The value of {name} is not valid UTF-8 text. Type it again.") from None
        return value


graph_flag = click.option(
    "--graph", metavar="GRAPH", help="Your own graph: langgraph.json[:NAME], package.module:NAME or FILE.py:NAME."
)
context_flag = click.option("--context", type=Text(), metavar="JSON", help="Runtime context for --graph.")
conversation_flag = click.option(
    "--conversation", type=click.IntRange(1), metavar="N", help="Which one, from 1, if the file holds several."
)
