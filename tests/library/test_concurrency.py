"""Many workspaces at once, running loops, locks and cancellation."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform.sdk import Provider, Resource

PATIENCE = 60  # only a failing test waits this long
ONE = 'variable "n" {}\nresource "lab_step" "a" { name = var.n }\noutput "n" { value = lab_step.a.name }\n'
CHAIN = 'resource "lab_step" "a" { name = "a" }\nresource "lab_step" "b" { name = "${lab_step.a.name}b" }\n'


def lab(on_create):
    class Step(Resource):
        name: str

        def create(self):
            on_create()

        def delete(self):
            pass

    class Lab(Provider, resources=[Step]):
        pass

    return {"lab": Lab}


class Gate:
    """Holds a create until the test lets it go."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self):
        self.reached.set()
        assert self.opened.wait(PATIENCE)


def instances(state):
    return [each.address for each in state.filter() if each.kind == "instance"]


@pytest.fixture
def sixteen(make_module, env):
    """No create returns until all sixteen have begun."""
    barrier = threading.Barrier(16, timeout=PATIENCE)
    shared = {"providers": lab(barrier.wait), "env": env}
    return [{"path": make_module(ONE, f"m{n}"), "variables": {"n": str(n)}, **shared} for n in range(16)]


def test_sixteen_workspaces_on_threads(sixteen):
    def deploy(options):
        with landform.Workspace(**options) as ws:
            ws.apply()
            return ws.outputs()["n"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(deploy, sixteen)) == [str(n) for n in range(16)]


def test_sixteen_workspaces_in_tasks(sixteen):
    async def deploy(options):
        async with landform.AsyncWorkspace(**options) as ws:
            await ws.apply()
            return (await ws.outputs())["n"]

    async def main():
        return await asyncio.gather(*map(deploy, sixteen))

    assert asyncio.run(main()) == [str(n) for n in range(16)]


def test_sixteen_workspaces_with_a_real_plugin(make_module, env, mirror):
    text = 'variable "n" {}\nresource "local_file" "f" {\n  filename = "made"\n  content = var.n\n}\n'

    def deploy(n):
        path = make_module(text, f"m{n}")
        ws = landform.Workspace(path, env=env | {"TF_VAR_n": str(n)})
        ws.init()
        ws.apply()
        return (path / "made").read_text()

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(deploy, range(16))) == [str(n) for n in range(16)]


def test_a_blocking_workspace_inside_a_running_loop(make_module, env):
    async def cell():
        return landform.Workspace(make_module(CHAIN), providers=lab(lambda: None), env=env).apply()

    assert asyncio.run(cell()).added == 2


def test_operations_take_turns_and_events_come_on_the_loop(make_module, env):
    threads = set()

    async def main():
        options = {"providers": lab(lambda: None), "on_event": lambda _: threads.add(threading.current_thread())}
        ws = landform.AsyncWorkspace(make_module(CHAIN), env=env, **options)
        return await asyncio.gather(ws.apply(), ws.apply())

    assert [each.added for each in asyncio.run(main())] == [2, 0]
    assert threads == {threading.current_thread()}


def test_locked_keeps_others_out(make_module, env):
    path = make_module('resource "terraform_data" "a" {}')
    first, second = landform.Workspace(path, env=env), landform.Workspace(path, env=env)

    def is_locked_out():
        with pytest.raises(landform.Error, match="Error acquiring the state lock"):
            second.plan()

    async def main():
        ws = landform.AsyncWorkspace(path, env=env)
        async with ws.locked():
            await ws.apply(await ws.plan(destroy=True))
            is_locked_out()

    with first.locked():
        first.apply(first.plan())
        is_locked_out()
    asyncio.run(main())
    assert second.apply().added == 1


def test_a_second_thread_may_read_but_not_write(make_module, env):
    gate = Gate()
    ws = landform.Workspace(make_module(CHAIN), providers=lab(gate), env=env)
    with ThreadPoolExecutor(1) as pool:
        applying = pool.submit(ws.apply)
        assert gate.reached.wait(PATIENCE)
        try:
            for operation in (ws.plan, ws.destroy, lambda: ws.forget("lab_step.a"), ws.locked().__enter__):
                with pytest.raises(landform.LockError, match="Another thread"):
                    operation()
            assert instances(ws.state()) == []
        finally:
            gate.opened.set()
    assert applying.result().added == len(instances(ws.state())) == 2


def test_the_lock_is_kept_until_its_last_holder_leaves(make_module, env):
    path = make_module('resource "terraform_data" "a" {}')
    ws, other = landform.Workspace(path, env=env), landform.Workspace(path, env=env)
    first = ws.locked()
    first.__enter__()
    with ws.locked():
        first.__exit__(None, None, None)
        with pytest.raises(landform.LockError):
            other.plan()
    assert other.apply().added == ws.destroy().destroyed == 1


def test_an_interrupt_saves_the_call_in_flight(make_module, env):
    gate = Gate()
    ws = landform.Workspace(make_module(CHAIN), providers=lab(gate), env=env)
    with ThreadPoolExecutor(1) as pool:
        applying = pool.submit(ws.apply)
        assert gate.reached.wait(PATIENCE)
        ws.interrupt()
        gate.opened.set()
        with pytest.raises(landform.Error, match="Interrupted"):
            applying.result()
    assert instances(ws.state()) == ["lab_step.a"]
    assert ws.apply().added == 1


def test_cancelling_saves_the_call_in_flight(make_module, env):
    gate = Gate()

    async def main():
        ws = landform.AsyncWorkspace(make_module(CHAIN), providers=lab(gate), env=env)
        task = asyncio.create_task(ws.apply())
        assert await asyncio.to_thread(gate.reached.wait, PATIENCE)
        task.cancel()
        await asyncio.sleep(0)
        gate.opened.set()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert instances(await ws.state()) == ["lab_step.a"]
        assert (await ws.apply()).added == 1

    asyncio.run(main())


def test_cancelling_twice_abandons_the_call_in_flight(make_module, env):
    gate = Gate()

    async def main():
        ws = landform.AsyncWorkspace(make_module(CHAIN), providers=lab(gate), env=env)
        task = asyncio.create_task(ws.apply())
        assert await asyncio.to_thread(gate.reached.wait, PATIENCE)
        for _ in range(2):
            task.cancel()
            await asyncio.sleep(0)
        with pytest.raises(asyncio.CancelledError):
            await task
        assert instances(await ws.state()) == []

    try:
        asyncio.run(main())
    finally:
        gate.opened.set()


def test_a_cancelled_read_does_not_interrupt_the_next_operation(make_module, env):
    async def main():
        ws = landform.AsyncWorkspace(make_module(CHAIN), providers=lab(lambda: None), env=env)
        task = asyncio.create_task(ws.outputs())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return await ws.apply()

    assert asyncio.run(main()).added == 2


def test_an_async_listener_is_awaited_in_order(make_module, env):
    plain, blocking, awaited = [], [], []

    def listener(seen):
        async def listen(event):
            await asyncio.sleep(0)
            seen.append(type(event))

        return listen

    options = {"providers": lab(lambda: None), "env": env}
    landform.Workspace(make_module(CHAIN, "a"), on_event=lambda event: plain.append(type(event)), **options).apply()
    landform.Workspace(make_module(CHAIN, "b"), on_event=listener(blocking), **options).apply()
    asyncio.run(landform.AsyncWorkspace(make_module(CHAIN, "c"), on_event=listener(awaited), **options).apply())
    assert plain and plain == blocking == awaited


def test_an_async_listener_may_use_its_workspace_and_may_fail(make_module, env):
    seen, failures = [], []

    async def main():
        async def listen(event):
            seen.append(len(await ws.instances()))
            raise ValueError

        asyncio.get_running_loop().set_exception_handler(lambda _, context: failures.append(context["exception"]))
        ws = landform.AsyncWorkspace(make_module(CHAIN), providers=lab(lambda: None), env=env, on_event=listen)
        await ws.apply()
        async with ws.console() as console:
            return console.evaluate("lab_step.b.name")

    assert asyncio.run(main()) == "ab"
    assert set(seen) == {2} and len(failures) == len(seen)
