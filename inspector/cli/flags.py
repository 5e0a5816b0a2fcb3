"""The flags that several commands share."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from typing import Any

import click

from inspector.core.errors import InspectorError
from inspector.core.moments import moment_from
from inspector.core.selection import selection_from
from inspector.core.setup.settings import LARGEST_NUMBER

COUNT = click.IntRange(0, LARGEST_NUMBER)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
calls_flag = click.option(
    "--calls", metavar="FILE", multiple=True, help="A Recorder's file or a trace export. Give it once for each file."
)


class Text(click.types.StringParamType):
    """Python keeps bytes that are not UTF-8 in a form that no database or model can take."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value.encode()
        except UnicodeEncodeError:
            name = param.opts[0] if param else "An argument"
            raise InspectorError(f"The value of {name} is not valid UTF-8 text. Type it again.") from None
        return value


class Moment(click.types.StringParamType):
    """A date or a time, in UTC unless it says otherwise, or an age such as `2d`."""

    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return moment_from(value, datetime.now(UTC))


def selection_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as one `selection`."""

    @click.option(
        "--since", type=Text(), metavar="DATE", help="Only threads active since a date, or an age such as 2d."
    )
    @click.option("--where", type=Text(), multiple=True, metavar="KEY=VALUE", help="Only threads with this metadata.")
    @click.option(
        "--limit", type=click.IntRange(1, LARGEST_NUMBER), metavar="N", help="Only the N most recently active."
    )
    @wraps(command)
    def selecting(since: str | None, where: tuple[str, ...], limit: int | None, **others: Any) -> None:
        command(selection=selection_from(since, where, limit, datetime.now(UTC)), **others)

    return selecting


graph_flag = click.option(
    "--graph", metavar="GRAPH", help="Your own graph: langgraph.json[:NAME], package.module:NAME or FILE.py:NAME."
)
context_flag = click.option("--context", type=Text(), metavar="JSON", help="Runtime context for --graph.")
conversation_flag = click.option(
    "--conversation", type=click.IntRange(1), metavar="N", help="Which one, from 1, if the file holds several."
)
