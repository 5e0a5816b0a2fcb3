from inspector.ui import browsing, opening
from inspector.ui.frame import page

with page() as visitor:
    opened = opening.current_store(visitor)
    if opened is None:
        opening.ways_to_open(visitor)
    else:
        browsing.browse(visitor, opened)
