"""The version of our own tables, and of a calls file's lines."""

from inspector.core.errors import InspectorError

FORMAT_VERSION = 4
ADDED_CALL_COLUMNS = {2: "cached_tokens INTEGER", 3: "details TEXT"}  # by the format that added it


def check_format(label: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InspectorError(
            f"{label} was written by a newer State Inspector (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade to open it. Nothing was changed."
        )
