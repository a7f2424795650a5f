"""Reading a data source."""

from __future__ import annotations

from landform.engine.providers.client import Subject
from landform.engine.providers.objects import sensitive_paths, to_stored, with_marks
from landform.provider import Reply
from landform.state.model import StoredObject
from landform.values.marks import strip_marks
from landform.values.value import Value


async def read_data(subject: Subject, config: Value) -> tuple[Value, StoredObject]:
    provider, plain = await subject.provider.get(), strip_marks(config)
    subject.place.check(await provider.validate("data", subject.type_name, plain), config)
    with subject.announce("read") as progress:
        reply = await subject.ask(provider.read_data(subject.type_name, plain, subject.meta), config)
        if reply.value.is_null or not reply.value.is_wholly_known:
            subject.place.fault("Provider produced invalid object", ["what was read is null, or holds an unknown"])
        progress.result = value = with_marks(subject.schema.block, reply.value, sensitive_paths(config))
    return value, to_stored(subject.schema, value, Reply(value), StoredObject(provider_key=subject.provider_key))
