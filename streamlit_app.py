from inspector.ui.shared.navigation import declare_pages

declare_pages().run()
