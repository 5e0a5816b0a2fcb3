"""Failures that a user can act on. Their text is shown as it is, so it names the cause and the next step."""

import logging

logger = logging.getLogger("inspector")
STOPPED = "You stopped this run."


class InspectorError(Exception):
    """Bad input, an unusable database or a refused request. Its text names the cause and the next step.

    >>> try:
    ...     inspector.select("trimm", [])
    ... except inspector.InspectorError as error:
    ...     print(error)
    There is no strategy 'trimm'. Use one of full, trim, ...
    """


class UnreachableError(InspectorError):
    """A database server cannot be reached just now."""


class ModelError(InspectorError):
    """A model call failed, or was stopped before it was made. The text holds no key."""


class RecursionLimitError(ModelError):
    """A graph took more steps than it was allowed. What it did until then is saved."""


class StoppedError(ModelError):
    """The user pressed Stop."""

    def __init__(self) -> None:
        super().__init__(STOPPED)


class ProviderError(ModelError):
    """The model's server failed or refused, so the next call may well fail too."""
