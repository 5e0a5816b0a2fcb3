"""What is sent before a page's own modules load, so that the browser works while the server imports them."""

import streamlit as st

from inspector.models import tokens
from inspector.render.html import stylesheet
from inspector.ui.shared.navigation import asset


def prepare_page() -> None:
    st.html(f"<style>{stylesheet()}{asset('app.css')}</style>")
    # The script sets these, because st.logo and page_icon would load NumPy and Pillow.
    images = {"logo": asset("logo.svg"), "icon": asset("icon.svg")}
    st.components.v2.component("page", js=asset("page.js"))(key="overlays", data=images)
    tokens.start_loading()
