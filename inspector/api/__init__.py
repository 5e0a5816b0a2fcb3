"""The public Python surface. `inspector/__init__.py` names it."""
