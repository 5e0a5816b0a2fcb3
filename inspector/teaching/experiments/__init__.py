"""The experiments. Each takes its inputs and a model, runs real graphs, and reports what it saw."""
