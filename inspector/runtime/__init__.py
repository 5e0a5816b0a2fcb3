"""All that runs a graph: strategies, models, recording and saved threads."""
