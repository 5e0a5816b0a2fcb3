from inspector.ui.agent_context.page import agent_context_page
from inspector.ui.shared.frame import page

with page() as visitor:
    agent_context_page(visitor)
