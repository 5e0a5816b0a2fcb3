"""What a visitor has chosen on the Compare page. It is saved, so a reload or a visit to another page loses nothing."""

from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.words import shortened
from inspector.scenarios.scenario_file import read_scenario, scenario_file
from inspector.threads.cache_keys import digest
from inspector.threads.workspace import Workspace
from inspector.ui.shared.widgets import saved_widget, session_cache

_MOST_UPLOADS = 20


class Choices:
    """One saved note of named values."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace, self._name = workspace, f"compare {name}"
        self._values: dict[str, Any] = workspace.note(self._name) or {}

    def get(self, name: str, default: Any) -> Any:
        return self._values.get(name, default)

    def set(self, name: str, value: object) -> None:
        self._values = (self._workspace.note(self._name) or {}) | {name: value}
        self._workspace.save_note(self._name, self._values)

    def widget(self, name: str, default: object) -> dict[str, Any]:
        return saved_widget(f"{self._name}.{name}", self.get(name, default), lambda value: self.set(name, value))


def upload_titles(workspace: Workspace) -> dict[str, str]:
    return {name.split()[-1]: title for name, title in workspace.notes("compare title").items()}


def save_upload(workspace: Workspace, scenario: Scenario) -> str:
    text, titles = scenario_file(scenario), upload_titles(workspace)
    if (key := digest(text)) not in titles:
        if len(titles) >= _MOST_UPLOADS:
            raise InspectorError(
                f"Compare keeps {_MOST_UPLOADS} conversations of yours. Forget one under Settings first."
            )
        title = shortened(scenario.title, 50)
        copies = sum(each.startswith(f"{title} (yours") for each in titles.values())
        workspace.save_note(f"compare upload {key}", text)
        workspace.save_note(f"compare title {key}", f"{title} (yours{f', {copies + 1}' if copies else ''})")
    return key


def load_upload(workspace: Workspace, key: str) -> Scenario | None:
    if not (text := workspace.note(f"compare upload {key}")):
        forget_upload(workspace, key)  # it was erased from Inspect
        return None
    return session_cache("compare.upload", key, "Reading…", lambda: read_scenario(text.encode(), "upload"))


def forget_upload(workspace: Workspace, key: str) -> None:
    for name in (f"compare upload {key}", f"compare title {key}", f"compare {key}"):
        workspace.delete_note(name)
