"""Our protobuf codec, against the protobuf library."""

import re

import pytest
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError as TheirError
from hypothesis import given, settings
from hypothesis import strategies as st

from landform.plugins import messages as pb
from landform.plugins.message_base import DecodeError, Message

DECLARED = {name: cls for name, cls in vars(pb).items() if Message in getattr(cls, "__mro__", ())[1:]}
SCALARS = {
    "bool": (FieldDescriptorProto.TYPE_BOOL, st.booleans()),
    "bytes": (FieldDescriptorProto.TYPE_BYTES, st.binary(max_size=4) | st.just(b"\xff" * 20_000)),
    "int": (FieldDescriptorProto.TYPE_INT64, st.integers(-(2**63), 2**63 - 1)),
    "str": (FieldDescriptorProto.TYPE_STRING, st.text(max_size=4)),
}


def fields_of(name):
    for field, (number, annotation) in DECLARED[name]._fields.items():
        yield field, number, re.findall(r"\w+", annotation)[-1], "Sequence" in annotation


@pytest.fixture(scope="module")
def theirs():
    file = FileDescriptorProto(name="plugin.proto", syntax="proto2")
    for name in DECLARED:
        message = file.message_type.add(name=name)
        for field, number, kind, repeated in fields_of(name):
            typed = {"type": SCALARS[kind][0]} if kind in SCALARS else {"type": "TYPE_MESSAGE", "type_name": kind}
            message.field.add(
                name=field, number=number, label=f"LABEL_{'REPEATED' if repeated else 'OPTIONAL'}", **typed
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in DECLARED}


def draw_message(draw, kind, depth=0):
    if kind in SCALARS:
        return draw(SCALARS[kind][1])
    content = {}
    for field, _, inner, repeated in fields_of(kind):
        if depth < 3 and draw(st.booleans()):
            values = [draw_message(draw, inner, depth + 1) for _ in range(draw(st.integers(1, 2)) if repeated else 1)]
            content[field] = values if repeated else values[0]
    return DECLARED[kind](**content)


def plain(message):
    if isinstance(message, Message):
        return {name: plain(value) for name, value in vars(message).items()}
    return [plain(each) for each in message] if isinstance(message, list) else message


@settings(max_examples=200, derandomize=True, deadline=None)
@given(name=st.sampled_from(sorted(DECLARED)), data=st.data())
def test_each_codec_reads_what_the_other_writes(theirs, name, data):
    ours = draw_message(data.draw, name)
    expected = theirs[name](**plain(ours))
    assert theirs[name].FromString(ours.SerializeToString()) == expected
    assert plain(DECLARED[name].parse(expected.SerializeToString())) == plain(ours)


def test_an_unset_field_is_empty_and_a_zero_is_set():
    step, planned = pb.Step.parse(pb.Step(index=0, key=None).SerializeToString()), pb.Planned.parse(b"")
    assert step.HasField("index") and not step.HasField("key")
    assert (step.key, planned.value.msgpack, planned.legacy_types, planned.diagnostics) == ("", b"", False, ())


def test_fields_of_a_later_protocol_are_passed_over():
    later = b"\xf8\x07\x96\x01" + b"\xf9\x07" + bytes(8) + b"\xfa\x07\x02ab" + b"\xfd\x07" + bytes(4)
    assert plain(pb.Pair.parse(later + b"\x0a\x01k" + later)) == {"key": "k"}


@pytest.mark.parametrize(
    "data",
    [b"\x0a", b"\x0a\x05ab", b"\x08\x80", b"\x08" + b"\xff" * 11, b"\x00\x00", b"\x0f", b"\x09abc", b"\x0a\x01\x0a"],
)
def test_damaged_bytes_are_refused_as_the_library_does(theirs, data):
    with pytest.raises(TheirError):
        theirs["Path"].FromString(data)
    with pytest.raises(DecodeError):
        pb.Path.parse(data)
