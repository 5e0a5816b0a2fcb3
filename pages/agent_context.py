from inspector.ui import experimenting
from inspector.ui.frame import page

with page() as visitor:
    name = experimenting.choose_experiment()
    experimenting.EXPERIMENTS[name](visitor)
