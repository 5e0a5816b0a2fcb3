"""The Your checkpoints page."""
