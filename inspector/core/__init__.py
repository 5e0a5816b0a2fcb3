"""Pure functions over frozen records. Standard library only, no I/O."""
