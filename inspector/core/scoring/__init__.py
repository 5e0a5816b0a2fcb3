"""What strategies gave, side by side: asked questions and replays."""
