"""Our own tables, in SQLite or Postgres: call records, the thread list and notes."""
