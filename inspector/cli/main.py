"""The commands and their flags. Each imports what it needs when it runs: reading a store loads no LangChain."""

import io
import sys
from collections.abc import Callable
from typing import Any

import click

from inspector.core.errors import InspectorError

Command = Callable[..., Any]
_COUNT = click.IntRange(0, 10**9)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_calls = click.option("--calls", metavar="FILE", help="Call records written by Recorder.")


class _Text(click.types.StringParamType):
    """Python keeps bytes that are not UTF-8 in a form that no database or model can take."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value.encode()
        except UnicodeEncodeError:
            name = param.opts[0] if param else "An argument"
            raise InspectorError(f"The value of {name} is not valid UTF-8 text. Type it again.") from None
        return value


def _settings(command: Command) -> Command:
    options = [
        click.option("--budget", type=_COUNT, metavar="N", help="Tokens of earlier history to send."),
        click.option("--keep", type=_COUNT, metavar="N", help="Messages that window and delete keep. Default: 4."),
        click.option("--input-budget", type=_COUNT, metavar="N", help="Stop an answer call above this. 0 is off."),
        click.option(
            "--model", type=_Text(), metavar="NAME", help="A real model. Alone it means OpenAI, with OPENAI_API_KEY."
        ),
        click.option(
            "--base-url", type=_Text(), metavar="URL", help="An OpenAI-compatible server. Its key is INSPECTOR_API_KEY."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's encoding may lack a message's characters
        try:
            return super().invoke(ctx)
        except InspectorError as error:
            from inspector.cli.printing import harmless

            click.echo(f"Error: {harmless(str(error))}", err=True)
            sys.exit(2)


@click.group(cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="langgraph-state-inspector")
@click.pass_context
def main(context: click.Context) -> None:
    """See what a LangGraph conversation stores, and what the model really gets. Alone, this starts the app."""
    if context.invoked_subcommand is None:
        context.invoke(serve)


@main.command()
@click.argument("store", required=False)
@_calls
@click.option("--graph", metavar="FILE.py:NAME", help="Drive your own graph from the Inspect screen.")
@click.option("--strategy", metavar="FILE.py:NAME", help="Add your messages -> messages function as a strategy.")
@click.option(
    "--host", type=_Text(), default="127.0.0.1", metavar="H", help="Beyond loopback, the app runs in shared mode."
)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: 8501, or the next free one.")
def serve(**options: Any) -> None:
    """Start the app, with STORE open if one is given."""
    from inspector.cli import serve as serving

    serving.serve(**options)


@main.command()
@click.argument("scenario")
@click.option("--strategy", metavar="S", help="A built-in name or FILE.py:NAME. Default: summarize.")
@_settings
@click.option(
    "--ask", type=_Text(), multiple=True, metavar="TEXT", help="Ask this instead of the scenario's questions."
)
@click.option("--remove-all-but", type=_COUNT, metavar="N", help="Then remove all but the last N messages.")
@click.option("--memory", type=click.Choice(["sqlite", "memory", "none"]), default="sqlite", help="The checkpointer.")
@click.option("--db", metavar="FILE", help="Where threads are saved. Default: INSPECTOR_DB, or the app's own file.")
@click.option("--thread", type=_Text(), metavar="ID", help="Go on with this thread, or start one with this id.")
@_json
def run(**options: Any) -> None:
    """Run SCENARIO, a built-in name or a file, under one strategy."""
    from inspector.cli import run as running

    running.run(**options)


@main.command()
@click.argument("scenario")
@click.option("--strategy", "strategies", multiple=True, metavar="S", help="Default: full, trim, summary-recent.")
@_settings
@click.option("--replay", is_flag=True, help="Play the recorded turns instead, and find where summarizing pays.")
@_json
@click.option("--html", metavar="FILE", help="Write a self-contained report.")
@click.option("--csv", metavar="FILE", help="Write a table.")
def compare(**options: Any) -> None:
    """Ask SCENARIO's questions under several strategies."""
    from inspector.cli import run as running

    running.compare(**options)


@main.command()
@click.argument("store")
@_json
def threads(**options: Any) -> None:
    """List the threads of STORE, a SQLite path or a postgresql:// URL."""
    from inspector.cli import opening as reading

    reading.threads(**options)


@main.command()
@click.argument("store")
@click.option("--thread", type=_Text(), required=True, metavar="ID")
@_calls
@_json
def timeline(**options: Any) -> None:
    """Show one thread's checkpoints, latest messages and calls."""
    from inspector.cli import opening as reading

    reading.timeline(**options)


@main.command()
@click.argument("store")
@_calls
@_json
def doctor(**options: Any) -> None:
    """Look for lost, doubled or leaked memory. Exits with 1 on finding an error."""
    from inspector.cli import opening as reading

    sys.exit(reading.doctor(**options))


@main.command()
@click.argument("store")
@click.argument("text", type=_Text())
@_json
def find(**options: Any) -> None:
    """List every row that holds TEXT, and say whether the file's bytes do."""
    from inspector.cli import opening as reading

    reading.find(**options)
