"""The conversations that a visitor has brought to the Compare page."""

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.words import shortened
from inspector.playing.asking import results_of
from inspector.scenarios.scenario_file import read_scenario, scenario_file
from inspector.threads.cache_keys import digest
from inspector.threads.erasure import erase
from inspector.threads.workspace import Workspace
from inspector.ui.shared.widgets import session_cache

_MOST_UPLOADS = 20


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
        _delete_notes(workspace, key)  # it was erased from Inspect
        return None
    return session_cache("compare.upload", key, "Reading…", lambda: read_scenario(text.encode(), "upload"))


def forget_upload(workspace: Workspace, key: str) -> str:
    """With its results. Says what could not be promised, if anything."""
    scenario = load_upload(workspace, key)
    _delete_notes(workspace, key)
    return erase(workspace, results_of(workspace, scenario) if scenario else [])


def _delete_notes(workspace: Workspace, key: str) -> None:
    for name in (f"compare upload {key}", f"compare title {key}", f"compare {key}"):
        workspace.delete_note(name)
