"""What reached the model: a stored message, a value or a phrase."""
