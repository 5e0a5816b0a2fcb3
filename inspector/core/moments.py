"""Reads a moment as a user types it."""

import re
from datetime import UTC, datetime, timedelta

from inspector.core.errors import InspectorError

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment_from(text: str, now: datetime) -> datetime:
    """An ISO date or time, in UTC unless it names a zone. Or an age: `30m`, `12h`, `2d`, `4w`."""
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text.strip()):
            return now - timedelta(**{_UNITS[age[2]]: int(age[1])})
        return in_utc(text.strip())
    except (ValueError, OverflowError):
        raise InspectorError(f"{text!r} is not a date. Write it like 2026-05-20, 2026-05-20T09:00 or 2d.") from None


def in_utc(text: str) -> datetime:
    """An ISO time that names no zone is in UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
