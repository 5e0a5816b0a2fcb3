from inspector.ui.compare import page as comparing
from inspector.ui.shared.frame import page

with page() as visitor:
    comparison = comparing.controls(visitor)
    comparing.run_what_is_missing(comparison)
    columns = [run.column(comparison.pinned) for run in comparison.runs]
    question = comparing.answers(comparison, columns)
    comparing.modification(comparison)
    prices = comparing.work(columns)
    comparing.budget_sweep(comparison, question)
    curves = comparing.break_even(visitor, comparison)
    comparing.export(comparison, columns, curves, prices)
