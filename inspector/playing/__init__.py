"""Runs strategies side by side: on questions, in a replay, and over budgets."""
