"""Databases to records. Nothing here imports LangGraph or LangChain, or runs what it reads."""
