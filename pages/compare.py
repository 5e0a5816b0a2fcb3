from inspector.ui.compare.page import compare_page
from inspector.ui.shared.frame import page

with page() as visitor:
    compare_page(visitor)
