"""The `state-inspector` command. Each subcommand is the file of its name, loaded only when it runs."""

import importlib
import io
import sys
from typing import Any

import click

from inspector.core.errors import InspectorError
from inspector.core.words import printable

COMMANDS = ("serve", "run", "compare", "threads", "usage", "timeline", "doctor", "find", "export", "prune", "hand-ins")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return command_named(cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's encoding may lack a message's characters
        try:
            return super().invoke(ctx)
        except InspectorError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2)


def command_named(name: str) -> click.Command:
    name = name.replace("-", "_")
    command: click.Command = getattr(importlib.import_module(f"inspector.cli.{name}"), name)
    return command


@click.group(cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="langgraph-state-inspector")
@click.pass_context
def main(context: click.Context) -> None:
    """See what a LangGraph conversation stores, and what the model really gets. Alone, this starts the app."""
    if context.invoked_subcommand is None:
        context.invoke(command_named("serve"))
