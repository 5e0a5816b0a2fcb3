"""Choosing the model. A key lives in this visitor's memory on the server and nowhere else."""

import os
from dataclasses import replace

import streamlit as st

from inspector.core.thread.prompt import STAND_IN_LABEL
from inspector.core.words import shortened
from inspector.models.choice import ModelChoice, choose_model
from inspector.models.endpoint import PRESETS
from inspector.threads import hosting
from inspector.ui.shared.notices import explained
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal

_STAND_IN = "Stand-in"
_HOST_REPLY_LIMIT = 1000


def current_model() -> ModelChoice:
    return st.session_state.get("model") or ModelChoice()


def model_menu(visitor: Visitor) -> None:
    model = current_model()
    label = f"Model: {literal(shortened(model.name, 24)) if model.is_real else STAND_IN_LABEL}"
    menu = st.popover(label, key="model_menu", on_change="rerun")
    if menu.open:
        with menu, explained():
            _choices(visitor)


def _choices(visitor: Visitor) -> None:
    # A visitor must not make the server call an address on its own network.
    offered = [
        _STAND_IN,
        *(n for n, p in PRESETS.items() if not visitor.is_shared or p.base_url.startswith("https://")),
    ]
    provider = st.radio(
        "Provider", offered, offered.index(st.session_state.get("provider", _STAND_IN)), horizontal=True
    )
    if provider == _STAND_IN:
        st.caption("Fixed rules that quote the messages they are handed. It needs no key and no network.")
        if current_model().is_real:
            _use(provider, ModelChoice())
        return
    preset = PRESETS[provider]
    cap = hosting.host_key_calls() if visitor.is_shared else None
    stored_key = _stored_key(preset.key_name) if cap != 0 else ""
    now = current_model() if st.session_state.get("provider") == provider else None
    with st.form(f"model.{provider}", border=False):
        address = (
            ""
            if preset.base_url
            else st.text_input("Base URL", now.base_url if now else "", placeholder="http://localhost:8080/v1")
        )
        name = st.text_input("Model name", now.name if now else preset.model, max_chars=200)
        key = st.text_input("Key", type="password", autocomplete="off", max_chars=1000) if preset.key_name else ""
        is_typed = bool(now and now.key and now.key != stored_key)
        if is_typed:
            st.caption("Leave the key empty to keep the one that you entered.")
        elif stored_key and cap:
            st.caption(
                f"Leave the key empty to use the host's, with {preset.model}. It has {cap:,} calls a day for everyone."
            )
        elif stored_key:
            st.caption(f"Leave the key empty to use {preset.key_name}.")
        with st.container(horizontal=True):
            limit = st.number_input(
                "Reply limit, tokens", 1, 100_000, now.reply_limit if now else None, placeholder="none"
            )
            timeout = st.number_input("Time-out, seconds", 1, 600, int(now.timeout) if now else 60)
        if st.form_submit_button("Use this model", type="primary"):
            # A key that was entered is kept only for the address that it was entered for.
            if now and is_typed and not key and address.strip().rstrip("/") in ("", now.base_url):
                key = now.key
            choice = replace(
                choose_model(provider, name, key or stored_key, address), reply_limit=limit, timeout=timeout
            )
            if cap and not key:
                backend = visitor.workspace.backend
                choice = replace(
                    choice, name=preset.model, reply_limit=min(limit or _HOST_REPLY_LIMIT, _HOST_REPLY_LIMIT)
                )
                choice = replace(choice, before_call=lambda: backend.spend_host_call(cap))
            _use(provider, choice)


def _use(provider: str, choice: ModelChoice) -> None:
    st.session_state["provider"], st.session_state["model"] = provider, choice
    st.rerun()


def _stored_key(name: str) -> str:
    try:
        return os.environ.get(name) or str(st.secrets.get(name, ""))
    except FileNotFoundError:
        return ""
