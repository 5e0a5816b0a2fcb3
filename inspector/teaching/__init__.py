"""The lesson and the experiments: what to run and what to ask."""
