"""Two graphs in the shape of the usual starter projects."""
