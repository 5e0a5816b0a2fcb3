"""Chat models: real providers, the stand-in, and token counts."""
