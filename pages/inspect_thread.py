from inspector.ui.inspect import page as inspecting
from inspector.ui.inspect import toolbar
from inspector.ui.shared.frame import page

with page() as visitor:
    conversation = inspecting.current_conversation(visitor)
    if conversation.workspace.find(conversation.thread.id):
        toolbar.toolbar(visitor, conversation)
        inspecting.workbench(conversation)
    else:
        toolbar.shared_banner(conversation)
        inspecting.workbench(conversation, read_only=True)
