from inspector.ui.lesson.page import lesson_page
from inspector.ui.shared.frame import page

with page() as visitor:
    lesson_page(visitor)
