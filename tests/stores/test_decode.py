import ormsgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector.core.thread.records import Unreadable
from inspector.stores.decode import CheckpointDecoder, Decoder

MESSAGES = [HumanMessage(f"message {n}", id=str(n)) for n in range(40)]


def encoded(**values):
    return JsonPlusSerializer().dumps_typed({"channel_values": values})


@st.composite
def rows(draw):
    messages = MESSAGES[draw(st.sampled_from([0, 0, 0, 2])) : draw(st.integers(14, 40))]
    if draw(st.booleans()):
        messages.insert(draw(st.integers(0, len(messages))), draw(st.sampled_from(["odd", MESSAGES[3]])))
    inside_bytes = encoded(messages=messages)[1]
    return encoded(
        **draw(st.sampled_from([{}, {"copy": messages}, {"blob": inside_bytes}, {"deep": [messages]}])),
        messages=messages,
    )


@given(st.lists(rows(), max_size=8))
def test_skipping_the_known_run_gives_what_a_full_parse_gives(sequence):
    decoder = CheckpointDecoder()
    assert [decoder.decode(*row) for row in sequence] == [Decoder().decode(*row) for row in sequence]


@pytest.mark.parametrize("added", [0, 2])
def test_a_row_that_goes_on_from_the_last_is_parsed_only_where_it_is_new(monkeypatch, added):
    decoder, parsed = CheckpointDecoder(), []
    decoder.decode(*encoded(messages=MESSAGES[:30]))
    extension = decoder._extension
    monkeypatch.setattr(decoder, "_extension", lambda *given: parsed.append(given) or extension(*given))
    assert len(decoder.decode(*encoded(messages=MESSAGES[: 30 + added]))["channel_values"]["messages"]) == 30 + added
    assert len(parsed) == 1 + added


@pytest.mark.parametrize(("depth", "readable"), [(20, True), (300, False), (900, False)])
def test_a_value_too_deep_to_show_is_a_placeholder(depth, readable):
    def wrapped(inner, levels):  # as an object's data
        return ormsgpack.packb(ormsgpack.Ext(0, b"\x93\xa1m\xa1C" + b"\x91" * levels + inner))

    in_objects = b"\x01"
    for _ in range(10):
        in_objects = wrapped(in_objects, depth // 10)
    for encoded in (
        ("msgpack", b"\x91" * depth + b"\x01"),
        ("json", b"[" * depth + b"]" * depth),
        ("msgpack", in_objects),
    ):
        assert isinstance(Decoder().decode(*encoded), Unreadable) != readable
