"""Built-in conversations, and reading a user's own."""
