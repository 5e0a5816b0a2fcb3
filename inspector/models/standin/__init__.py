"""The rules of the stand-in model. They see only the messages handed to them, and know no scenario."""
