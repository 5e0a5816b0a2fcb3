"""Text fields that save as the learner types. Streamlit's own fields send their text only when they are left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

import streamlit as st

from inspector.ui.shared.navigation import asset
from inspector.ui.shared.notices import flash_errors


@dataclass(frozen=True, slots=True)
class Field:
    """One box to write in, with the text that the server has for it."""

    key: str
    label: str
    saved: str
    longest: int
    rows: int = 3
    link: str = ""  # the address of the screen that shows the answer


def writing_fields(
    owner: str,
    fields: Sequence[Field],
    save: Callable[[Mapping[str, str]], None],
    hand_in: Callable[[], str] | None = None,
    file_name: str = "",
) -> dict[str, str]:
    """Gives each field's text. With `hand_in`, a button under the fields saves them and then downloads that file."""

    def typed() -> dict[str, str]:
        texts = (st.session_state["writing"].sent or {}).get("texts", {})
        return {field.key: str(texts[field.key])[: field.longest] for field in fields if field.key in texts}

    def on_sent() -> None:
        if sent := st.session_state["writing"].sent:
            with flash_errors():
                save(typed())
                st.session_state["writing.download"] = sent["download"]

    download = st.session_state.get("writing.download")
    writing = st.components.v2.component(
        "writing", html='<div class="si writing"></div>', js=asset("writing.js"), isolate_styles=False
    )
    data = {
        "owner": owner,
        "fields": [asdict(field) for field in fields],
        "hasHandIn": bool(hand_in),
        "download": download,
        "fileName": file_name,
        "file": hand_in() if hand_in and download else "",
    }
    writing(key="writing", data=data, on_sent_change=on_sent)
    return {field.key: field.saved for field in fields} | typed()
