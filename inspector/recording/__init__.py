"""`Recorder`, and the call records: how they are written, read and joined to a store."""
