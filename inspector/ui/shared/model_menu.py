"""Choosing the model. The choice is saved, but a key lives in this visitor's memory on the server and nowhere else."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial

import streamlit as st

from inspector.core.errors import InspectorError, ProviderError
from inspector.core.thread.prompt import STAND_IN_LABEL
from inspector.core.words import shortened
from inspector.models.choice import ModelChoice, choose_model
from inspector.models.endpoint import PRESETS
from inspector.threads import hosting
from inspector.ui.shared.notices import explained, notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal

_STAND_IN = "Stand-in"
_HOST = "This app's model"
_HOST_REPLY_LIMIT = 1000


@dataclass(frozen=True, slots=True)
class Picked:
    """What the menu saves."""

    provider: str = _STAND_IN
    name: str = ""
    base_url: str = ""
    reply_limit: int | None = None
    timeout: int = 60
    has_own_key: bool = False


def current_model() -> ModelChoice:
    return st.session_state.get("model") or ModelChoice()


def restore_model(visitor: Visitor) -> None:
    """After a reload, the saved choice comes back. If its key is gone, every page asks for it."""
    if "model" not in st.session_state:
        offered = _offered(visitor)
        picked = Picked(**visitor.workspace.note("model") or {"provider": _HOST})
        picked = picked if picked.provider in offered else Picked(offered[0])
        st.session_state["picked"], st.session_state["model"] = picked, _restored(visitor, picked)
    if current_model().before_call is _refuse_without_key:
        notice(f"The key for {current_model().name} is not kept over a reload. Enter it again under Model.", "warning")


def _restored(visitor: Visitor, picked: Picked) -> ModelChoice:
    with suppress(InspectorError):  # the key in the environment may be gone too
        if not picked.has_own_key:
            return _model_for(visitor, picked, "")
    address = PRESETS[picked.provider].base_url or picked.base_url
    return ModelChoice(picked.name, address, reply_limit=picked.reply_limit, before_call=_refuse_without_key)


def _refuse_without_key() -> None:
    raise ProviderError("This model needs its key. Enter it again under Model.")


def model_menu(visitor: Visitor) -> None:
    model = current_model()
    label = f"Model: {literal(shortened(model.name, 24)) if model.is_real else STAND_IN_LABEL}"
    menu = st.popover(label, key="model_menu", on_change="rerun")
    if menu.open:
        with menu, explained():
            _choices(visitor)


def _offered(visitor: Visitor) -> list[str]:
    """The first one is the default. A visitor must not make the server call an address on its own network."""
    presets = [name for name, each in PRESETS.items() if not visitor.is_shared or each.base_url.startswith("https://")]
    return [*([_HOST] if hosting.host_model(shared=visitor.is_shared) else []), _STAND_IN, *presets]


def _choices(visitor: Visitor) -> None:
    offered, now = _offered(visitor), st.session_state["picked"]
    provider = st.radio("Provider", offered, offered.index(now.provider), horizontal=True)
    if provider in PRESETS:
        _form(visitor, now if now.provider == provider else Picked(provider, PRESETS[provider].model))
        return
    if provider != now.provider:
        _use(visitor, Picked(provider), "")
    if provider == _STAND_IN:
        st.caption("Fixed rules that quote the messages they are handed. It needs no key and no network.")


def _form(visitor: Visitor, now: Picked) -> None:
    preset = PRESETS[now.provider]
    typed_key = current_model().key if now.has_own_key else ""
    with st.form(f"model.{now.provider}", border=False):
        address = (
            "" if preset.base_url else st.text_input("Base URL", now.base_url, placeholder="http://localhost:8080/v1")
        )
        name = st.text_input("Model name", now.name, max_chars=200)
        key = st.text_input("Key", type="password", autocomplete="off", max_chars=1000) if preset.key_name else ""
        if typed_key:
            st.caption("Leave the key empty to keep the one that you entered.")
        elif _stored_key(visitor, preset.key_name) and visitor.is_shared:
            limit = f"It has {hosting.host_key_calls():,} calls a day for everyone."
            st.caption(f"Leave the key empty to use the host's, with {preset.model}. {limit}")
        elif _stored_key(visitor, preset.key_name):
            st.caption(f"Leave the key empty to use {preset.key_name}.")
        with st.container(horizontal=True):
            reply_limit = st.number_input("Reply limit, tokens", 1, 100_000, now.reply_limit, placeholder="none")
            timeout = st.number_input("Time-out, seconds", 1, 600, now.timeout)
        if st.form_submit_button("Use this model", type="primary"):
            if not key and address == now.base_url:  # a key is kept only for the address that it was entered for
                key = typed_key
            _use(visitor, Picked(now.provider, name, address, reply_limit, timeout, bool(key)), key)


def _use(visitor: Visitor, picked: Picked, key: str) -> None:
    st.session_state["model"], st.session_state["picked"] = _model_for(visitor, picked, key), picked
    visitor.workspace.save_note("model", asdict(picked))
    st.rerun()


def _model_for(visitor: Visitor, picked: Picked, key: str) -> ModelChoice:
    if picked.provider not in PRESETS:
        host = hosting.host_model(shared=visitor.is_shared) if picked.provider == _HOST else None
        return _paid_by_host(visitor, host) if host else ModelChoice()
    preset = PRESETS[picked.provider]
    choice = choose_model(picked.provider, picked.name, key or _stored_key(visitor, preset.key_name), picked.base_url)
    choice = replace(choice, reply_limit=picked.reply_limit, timeout=picked.timeout)
    return _paid_by_host(visitor, replace(choice, name=preset.model)) if visitor.is_shared and not key else choice


def _paid_by_host(visitor: Visitor, choice: ModelChoice) -> ModelChoice:
    if not visitor.is_shared:
        return choice
    spend = partial(visitor.workspace.backend.spend_host_call, hosting.host_key_calls())
    return replace(
        choice, reply_limit=min(choice.reply_limit or _HOST_REPLY_LIMIT, _HOST_REPLY_LIMIT), before_call=spend
    )


def _stored_key(visitor: Visitor, name: str) -> str:
    """A host who has preset a model offers the key for that model alone."""
    if visitor.is_shared and (not hosting.host_key_calls() or hosting.host_model(shared=True)):
        return ""
    try:
        return os.environ.get(name) or str(st.secrets.get(name, ""))
    except FileNotFoundError:
        return ""
