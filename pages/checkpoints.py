from inspector.ui.checkpoints import open_store as opening
from inspector.ui.checkpoints import page as browsing
from inspector.ui.shared.frame import page

with page() as visitor:
    opened = opening.current_store(visitor)
    if opened is None:
        opening.ways_to_open(visitor)
    else:
        browsing.browse(visitor, opened)
