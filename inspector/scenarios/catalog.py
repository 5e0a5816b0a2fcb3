"""Finds a scenario by its built-in name or its path."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.paths import user_path
from inspector.scenarios.scenario_file import chosen, conversations_in, read_scenario, to_scenario

OPENING = "dinner"
FIRST_COMPARED = "refund"
_FOLDER = Path(__file__).with_name("builtin")


@cache
def builtin() -> dict[str, Scenario]:
    files = sorted(_FOLDER.glob("*.json"), key=lambda file: (file.stem != OPENING, file.stem))
    return {file.stem: read_scenario(file.read_bytes(), file.name) for file in files}


def is_builtin(scenario: Scenario) -> bool:
    """What the stand-in's summary drops is a part of these scenarios' lesson."""
    return any(each.messages == scenario.messages for each in builtin().values())


def load_scenario(name: str, number: int | None = None, tell: Callable[[str], None] | None = None) -> Scenario:
    """`number` picks one of a file's conversations. `tell` gets a sentence on what was left out, if anything was."""
    if name in builtin():
        return builtin()[name]
    path = user_path(name)
    try:
        with path.open("rb") as file:
            conversation = chosen(conversations_in(file, path.name), path.name, number)
    except OSError as error:
        raise InspectorError(f"{name}: {error.strerror}. Name a file, or one of: {', '.join(builtin())}.") from None
    if tell and conversation.notice:
        tell(conversation.notice)
    return to_scenario(conversation, path.name)
