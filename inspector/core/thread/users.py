"""Whose thread it is, as far as the app has said so in a run's metadata."""

import re
from collections.abc import Mapping

_NAMES_A_USER = re.compile(
    r"(?:^|[_.-])(?:(?:user|customer|tenant|owner|account|member|actor)[_-]?id|user|uid|owner|username|user_email)$",
    re.IGNORECASE,
)


def users_in(metadata: Mapping[str, object]) -> dict[str, str]:
    """By the key that names each, such as `user_id`."""
    return {
        key: str(value)
        for key, value in metadata.items()
        if isinstance(value, str | int) and value != "" and _NAMES_A_USER.search(str(key))
    }


def other_user(first: Mapping[str, str], second: Mapping[str, str]) -> str:
    """The key under which the two have different users. Empty if there is none."""
    return next((key for key in first if key in second and first[key] != second[key]), "")
