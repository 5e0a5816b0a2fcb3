from inspector.ui.checkpoints.page import checkpoints_page
from inspector.ui.shared.frame import page

with page(calls_models=False) as visitor:
    checkpoints_page(visitor)
