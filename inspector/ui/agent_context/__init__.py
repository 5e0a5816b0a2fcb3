"""The Agent context page."""
