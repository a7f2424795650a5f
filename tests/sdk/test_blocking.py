"""An author's plain function may block, and other work goes on. Each test would hang on a barrier if it did not."""

import asyncio
import threading
import time

import pytest

import landform
from landform import sdk
from landform.addresses.parse import parse_provider_source
from landform.operations.python_providers import package_provider
from landform.plugins import messages as pb
from landform.plugins import methods
from landform.plugins.wire import write_value
from landform.provider import ChangeRequest
from landform.sdk.adapter import PythonProvider
from landform.state.model import Identity, StoredObject
from landform.values.convert import convert
from landform.values.python import from_python
from landform.values.types import STRING
from landform.values.value import null, string
from tests.support.commands import write_files
from tests.support.plugins import configuration, context_in, create, running, synchronously
from tests.support.sdk import Inert, filled

PATIENCE = 30
WIDTH = 120  # above the threads of asyncio and the streams of a usual HTTP/2 server


@synchronously
async def test_the_loop_turns_while_any_function_of_the_authors_runs(tmp_path):
    loop, turned = asyncio.get_running_loop(), {}

    def blocking(name, result=lambda *_: None):
        def function(*arguments):
            if turned.get(name, True):
                event = threading.Event()
                loop.call_soon_threadsafe(event.set)
                turned[name] = event.wait(PATIENCE)
            return result(*arguments)

        return function

    class Part(sdk.Object):
        label: str = sdk.attribute(normalize=blocking("nested normalize", str.lower), forces_replacement=True)
        made: str = sdk.computed()

    class Thing(sdk.Resource, version=1, identity=sdk.Identity("name", version=1), moved_from="t_old"):
        name: str = sdk.attribute(normalize=blocking("normalize", str.lower), validate=blocking("validator"))
        part: set[Part] = sdk.block()
        validate, plan, create, update, delete = map(blocking, ("validate", "plan", "create", "update", "delete"))
        import_id, import_identity = blocking("import_id"), blocking("import_identity")
        read = blocking("read", lambda self: sdk.replace(self, name=self.name.upper()))
        upgrade, upgrade_identity, move_state = (
            classmethod(blocking(name, lambda *given: given[-1])) for name in ("upgrade", "identity", "move_state")
        )

    class Found(sdk.DataSource):
        name: str = sdk.attribute(normalize=blocking("normalize", str.lower))
        read = blocking("read data", lambda self: sdk.replace(self, name="A"))

    class Lease(sdk.Ephemeral):
        open, renew, close = map(blocking, ("open", "renew", "close lease"))

    class Act(sdk.Action):
        plan, invoke = blocking("plan action"), blocking("invoke")

    class All(sdk.Provider, resources=[Thing], data_sources=[Found], ephemerals=[Lease], actions=[Act]):
        validate, configure, close = map(blocking, ("validate provider", "configure", "close"))

    provider = PythonProvider(All, "t", context_in(tmp_path, {}))
    schema = await provider.schema()
    block, empty = schema.resources["t_thing"].block, configuration(schema.config)
    await provider.validate_config(empty)
    await provider.configure(empty)
    stored = nothing = null(block.type)
    for name in ("a", "b"):
        config = convert(from_python(filled(block, {"name": name, "part": [{"label": name}]})), block.type)
        await provider.validate("managed", "t_thing", config)
        planned = await provider.plan(ChangeRequest("t_thing", stored, config, config))
        applied = await provider.apply(ChangeRequest("t_thing", stored, planned.value, config))
        stored = (await provider.read("t_thing", applied)).value
    await provider.apply(ChangeRequest("t_thing", stored, nothing, nothing))
    old = StoredObject(attributes=b'{"name":"a"}', identity=Identity(0, b'{"name":"a"}'))
    await provider.upgrade("t_thing", old)
    await provider.move("t_thing", parse_provider_source("a/t"), "t_old", old)
    for target in ("a", from_python({"name": "a"})):
        await provider.import_object("t_thing", target)
    await provider.read_data("t_found", from_python({"name": "a"}))
    lease = (await provider.open_ephemeral("t_lease", empty)).private
    await provider.renew_ephemeral("t_lease", lease)
    await provider.close_ephemeral("t_lease", lease)
    await provider.plan_action("t_act", empty)
    await provider.invoke_action("t_act", empty, print)
    await provider.close()
    assert (len(turned), [name for name, has in turned.items() if not has]) == (23, [])


def test_validators_and_normalize_need_not_be_thread_safe(bench):
    inside, most = [], []

    def shared_parser(text):
        inside.append(text)
        time.sleep(0.01)
        most.append(len(inside))
        inside.pop()
        return text.lower()

    class Thing(Inert):
        names: list[str] | None = sdk.attribute(validate=sdk.each(sdk.length(1), shared_parser))
        name: str = sdk.attribute(normalize=shared_parser)

    thing = bench(Thing)
    thing.apply(name="a")
    config = thing.config({"name": "A", "names": ["b"]})

    async def together():
        checks = [thing.provider.validate("managed", "t_thing", config) for _ in range(3)]
        await asyncio.gather(*checks, *[thing.provider.plan(thing.request(config, config, b"")) for _ in range(3)])

    thing.run(together())
    assert len(most) >= 9 and max(most) == 1


def test_no_thread_is_used_where_no_code_of_the_authors_runs(bench):
    class Thing(Inert):
        name: str = sdk.attribute(normalize=str.lower, validate=sdk.length(1))
        text: str = sdk.attribute(normalize=lambda text: text.strip())

    thing = bench(Thing)
    thing.apply(name="a", text="b")
    for call in (
        thing.provider.validate("managed", "t_thing", config := thing.config({"name": "A", "text": "b"})),
        thing.provider.plan(thing.request(config, config, b"")),
    ):

        async def first_step(call=call):
            with pytest.raises(StopIteration):
                call.send(None)

        thing.run(first_step())


CROWD = f"""
import asyncio, threading, time
from landform import sdk

together = threading.Barrier({WIDTH}, timeout={PATIENCE})

class Plain(sdk.Resource):
    def create(self):
        together.wait()

    def delete(self):
        pass

class Awaiting(Plain):
    async def create(self):
        await asyncio.to_thread(together.wait)

alone = threading.Lock()

@sdk.function
def lonely(text: str) -> str:
    assert alone.acquire(blocking=False)
    time.sleep(0.01)
    alone.release()
    return text
"""


@pytest.mark.parametrize("type_name", ["crowd_plain", "crowd_awaiting"])
def test_parallelism_is_the_only_limit(tmp_path, env, type_name):
    required = 'terraform {\n required_providers {\n crowd = { source = "landform.local/python/crowd" }\n }\n}\n'
    resource = f'resource "{type_name}" "each" {{ count = {WIDTH} }}'
    write_files(tmp_path, {"providers/crowd.py": CROWD, "main.tf": required + resource})
    assert landform.Workspace(tmp_path, env=env, parallelism=WIDTH).apply().added == WIDTH


@synchronously
async def test_a_served_provider_has_no_limit_either_but_its_functions_take_turns(tmp_path, env):
    write_files(tmp_path, {"providers/crowd.py": CROWD})
    plugin = package_provider("crowd", tmp_path / "mirror", context_in(tmp_path, env), local_providers=True)
    async with running(plugin, context_in(tmp_path, env)) as provider:
        await provider.configure(configuration((await provider.schema()).config))
        for type_name in ("crowd_plain", "crowd_awaiting"):
            made = await asyncio.gather(*[create(provider, type_name) for _ in range(WIDTH)])
            assert not [each.diagnostics for each in made if each.diagnostics]
        # The peers call functions side by side, which landform's own client does not.
        call = pb.Call(name="lonely", arguments=[write_value(string("a"), STRING)])
        results = await asyncio.gather(*[provider._stub.call(methods.CALL_FUNCTION, call) for _ in range(5)])
        assert not [each.failure.text for each in results if each.HasField("failure")]
