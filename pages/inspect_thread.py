from inspector.ui.inspect.page import inspect_page
from inspector.ui.shared.frame import page

with page() as visitor:
    inspect_page(visitor)
