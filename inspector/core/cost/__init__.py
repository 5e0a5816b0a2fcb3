"""Tokens, prompt caches and prices."""
