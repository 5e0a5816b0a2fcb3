from inspector.ui.shared.navigation import declare_pages
from inspector.ui.shared.prepare import prepare_page

page = declare_pages()
prepare_page()
page.run()
