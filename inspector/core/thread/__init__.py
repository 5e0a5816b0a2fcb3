"""What a thread is: its messages, checkpoints and calls, and how they relate."""
