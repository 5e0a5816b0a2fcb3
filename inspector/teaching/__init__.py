"""The lesson and the Agent context experiments: what to run and what to ask."""
