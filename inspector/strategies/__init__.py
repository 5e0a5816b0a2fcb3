"""The history strategies, one file each."""
