"""The viewer: Python works out its records here, and the scripts in `static/` draw them."""
