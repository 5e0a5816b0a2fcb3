"""The version of our own tables."""

from inspector.core.errors import InspectorError

FORMAT_VERSION = 2  # 2 adds inspector_calls.cached_tokens, and `is_error` in a saved message


def check_format(label: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InspectorError(
            f"{label} was written by a newer State Inspector (format {version}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade to open it. Nothing was changed."
        )
