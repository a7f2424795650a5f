import errno
import fcntl
import os
import stat

import pytest

from landform.diagnostics import Error
from landform.files import has_content
from landform.operations.selection import current_workspace
from landform.state.formats import decode_state, encode_state
from landform.storage.backends.base import LockedError
from landform.storage.opening import open_file_store
from landform.storage.options import StateOptions
from tests.support.states import addresses_in, snapshot_of


@pytest.fixture
def path(context):
    return context.directory / "terraform.tfstate"


def store_in(context, **options):
    return open_file_store(context, StateOptions(**options))


def addresses_at(path):
    return addresses_in(decode_state(path.read_bytes(), path.name))


def test_the_lock_excludes_this_very_process_before_and_after_a_write(context):
    store = store_in(context)
    with store.locked("apply"), store.locked("plan"):
        for snapshot in (snapshot_of("a.b"), snapshot_of("a.c")):
            with pytest.raises(LockedError, match="OperationTypeApply"), store_in(context).locked("plan"):
                pass
            store.write(snapshot)
    with store_in(context).locked("plan"):
        assert addresses_in(store_in(context).read()) == ["a.c"]


def test_a_peer_that_waits_with_the_file_open_gets_the_new_state(context, path):
    store = store_in(context)
    store.write(snapshot_of("a.b"))
    with path.open("r+b") as peer:
        with store.locked("apply"):
            store.write(snapshot_of("a.c"))
            with pytest.raises(BlockingIOError):
                fcntl.lockf(peer, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert os.path.samestat(os.fstat(peer.fileno()), path.stat())
        assert peer.read() == path.read_bytes()


def test_a_lock_on_no_state_leaves_no_file_and_misleads_no_waiting_peer(context, path):
    store = store_in(context)
    with store.locked("plan"):
        assert store.read().lineage == ""
        assert addresses_at(path) == []
        peer = path.open()
    with peer:
        assert "Run the command again" in peer.read()
    assert not list(context.directory.iterdir())


def test_a_symbolic_link_and_the_mode_survive_a_write(context, path):
    real = context.directory / "shared.json"
    real.write_bytes(encode_state(snapshot_of("a.b")))
    real.chmod(0o640)
    path.symlink_to(real)
    store_in(context).write(snapshot_of("a.c"))
    assert path.is_symlink()
    assert (addresses_at(real), stat.S_IMODE(real.stat().st_mode)) == (["a.c"], 0o640)


def test_a_file_system_without_hard_links_works(context, path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(os, "link", refuse)
    store = store_in(context)
    with store.locked("apply"):
        store.write(snapshot_of("a.b"))
    assert addresses_at(path) == ["a.b"]


def test_state_out_and_backup_go_where_they_are_told(context, path):
    store_in(context).write(snapshot_of("a.b"))
    store = store_in(context, out="out.json")
    with store.locked("apply"):
        store.write(store.read())
    store_in(context, path="out.json", backup="before.json").write(snapshot_of("a.c"))
    store_in(context, backup="-").write(snapshot_of("a.d"))
    assert addresses_at(context.directory / "before.json") == ["a.b"]
    assert addresses_at(context.directory / "out.json") == ["a.c"]
    assert not list(context.directory.glob("*.backup"))


def test_an_empty_file_is_no_state_unless_there_was_one(context, path):
    path.touch()
    assert store_in(context).read().is_empty
    path.with_name("terraform.tfstate.backup").write_bytes(encode_state(snapshot_of("a.b")))
    with pytest.raises(Error, match=r"is empty.*landform state restore"):
        store_in(context).read()


def test_a_deleted_state_is_no_state_with_a_warning(context, path, warnings):
    store_in(context).write(snapshot_of("a.b"))
    path.unlink()
    assert store_in(context).read().is_empty
    assert [each.summary for each in warnings] == ["The state is gone"]


def test_an_interrupt_ends_the_wait_for_the_lock(context):
    waiting = store_in(context, lock_timeout=3600)
    waiting.is_interrupted = lambda: True
    with store_in(context).locked("apply"), pytest.raises(LockedError), waiting.locked("plan"):
        pass


@pytest.mark.parametrize("name", ["..", "a/b", "a b", "é"])
def test_a_workspace_name_cannot_leave_its_directory(context, name):
    context.env["TF_WORKSPACE"] = name
    with pytest.raises(Error, match="Invalid workspace name"):
        current_workspace(context)


@pytest.mark.parametrize("size", [5, 2**20, 2**20 + 5])
def test_a_file_has_only_its_very_content(tmp_path, size):
    path, data = tmp_path / "state", b"a" * size
    assert not has_content(path, data)
    path.write_bytes(data)
    assert has_content(path, data)
    assert not any(has_content(path, other) for other in (data[:-1], data + b"a", data[:-1] + b"b"))
