from inspector.ui.navigation import declare_pages

declare_pages().run()
