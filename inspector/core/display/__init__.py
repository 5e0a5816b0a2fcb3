"""What the viewer lines up and says."""
