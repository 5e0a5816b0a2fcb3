from langchain_core.messages import AnyMessage


def user_only(messages: list[AnyMessage]) -> list[AnyMessage]:
    """Sends only what the user said."""
    return [message for message in messages if message.type == "human"]
