"""Turns a path that a user typed into a `Path`, or into a message that says what is wrong with it."""

import errno
import os
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.core.words import shortened


def user_path(text: str | os.PathLike[str]) -> Path:
    """The file does not have to exist yet."""
    shown = shortened(os.fspath(text), 80)
    try:
        path = Path(text).expanduser()
        path.stat()
    except RuntimeError:
        raise InspectorError(f"{shown} starts with the home folder of an unknown user. Give the full path.") from None
    except ValueError:
        raise InspectorError(f"{shown} has a character that no path can have. Check the path.") from None
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            raise InspectorError(f"{shown} cannot be used: {error.strerror}. Check the path.") from None
    return path


def write_bytes(given: str | os.PathLike[str], data: bytes) -> None:
    try:
        user_path(given).parent.mkdir(parents=True, exist_ok=True)
        user_path(given).write_bytes(data)
    except OSError as error:
        raise InspectorError(f"{given} cannot be written: {error.strerror}.") from None
