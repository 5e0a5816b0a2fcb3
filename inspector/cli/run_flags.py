"""The flags and warnings of the commands that run a graph."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from inspector.cli.flags import COUNT, Text
from inspector.cli.printing import tell
from inspector.core.cost.prices import EXACT, TokenCounter
from inspector.core.thread.records import Call
from inspector.models import tokens
from inspector.strategies.catalog import declared_settings

Command = Callable[..., Any]


def setting_flags(command: Command) -> Command:
    """One flag for each number that a strategy declares."""
    for setting in reversed(declared_settings()):
        flag = f"--{setting.name.replace('_', '-')}"
        command = click.option(flag, type=COUNT, metavar="N", help=f"{setting.label}.")(command)
    return command


def model_flags(command: Command) -> Command:
    model = click.option(
        "--model", type=Text(), metavar="NAME", help="A real model. Alone it means OpenAI, with OPENAI_API_KEY."
    )
    base_url = click.option(
        "--base-url", type=Text(), metavar="URL", help="An OpenAI-compatible server. Its key is INSPECTOR_API_KEY."
    )
    return model(base_url(command))


def warn(counter: TokenCounter, calls: Iterable[Call]) -> None:
    if counter.name != EXACT:
        tell(f"Token counts are rough estimates. {tokens.HOW_TO_GET_EXACT}")
    if any(call.was_cut_off for call in calls):
        tell("A reply was cut off at the model's output limit. Shorten the input, or raise the limit.")
