"""The app's saved threads: ask, edit, remove, fork, share and erase."""
