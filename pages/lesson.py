from inspector.teaching.lessons import load_lesson
from inspector.teaching.progress import Notebook
from inspector.ui.lesson import page as learning
from inspector.ui.shared.frame import page

with page() as visitor:
    steps, record = load_lesson()
    notebook = Notebook.of(visitor.workspace)
    step = learning.choose_step(visitor.workspace, steps, notebook)
    if step is None:
        learning.record_and_hand_in(visitor.workspace, steps, record, notebook)
    elif outcome := notebook.outcome(visitor.workspace, step):
        learning.see_and_explain(visitor.workspace, steps, step, outcome, notebook)
    else:
        learning.predict_and_run(visitor.workspace, step)
