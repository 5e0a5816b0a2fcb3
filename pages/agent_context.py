from inspector.ui.agent_context import page as experimenting
from inspector.ui.shared.frame import page

with page() as visitor:
    name = experimenting.choose_experiment()
    experimenting.EXPERIMENTS[name](visitor)
