"""The built-in graph, users' graphs, and the one function that runs a graph."""
