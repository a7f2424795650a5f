import os
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from landform import sdk
from landform.bundled import courier
from landform.bundled.courier.decide import batches, read_status
from landform.bundled.courier.images import Image, parse_image
from landform.bundled.courier.model import Artifact, Login
from landform.bundled.courier.probe import unix_architecture
from landform.bundled.courier.provider import Courier
from landform.bundled.courier.release_files import fingerprint, release_files
from landform.bundled.courier.trees import GitSource, parse_source

WORDS = Path(courier.__file__).with_name("runtimes") / "lib/linux/words.awk"
TRICKY = st.text("a é$`\\\"'\n\r*#=;-", max_size=12)


@pytest.mark.parametrize(
    ("total", "max_surge", "sizes"),
    [
        (1, 0.3, [1]),
        (4, 0.1, [1, 1, 1, 1]),
        (4, 0.3, [1, 1, 1, 1]),
        (5, 0.3, [2, 2, 1]),
        (5, 0.5, [3, 2]),
        (10, 0.25, [3, 3, 3, 1]),
        (15, 0.3, [5, 5, 5]),
        (25, 0.58, [14, 11]),
        (3, 0.9, [3]),
        (7, 1, [7]),
    ],
)
def test_batch_sizes(total, max_surge, sizes):
    assert [len(batch) for batch in batches(range(total), total, max_surge)] == sizes


def test_a_batch_is_a_share_of_all_targets_and_not_of_those_pending():
    assert batches("abcd", 10, 0.3) == ["abc", "d"]


@pytest.mark.parametrize(
    ("exit_status", "printed", "status"),
    [
        (0, "stopped\r\nsince noon", "stopped"),
        (1, "\nrunning", "running"),
        (0, '[{"Id": "a", "State": {"Running": false}}]', "stopped"),
        (0, '{"State": {"Running": true}}', "running"),
        (0, '[INFO] looking\n[\n  {"State": {"Running": false}}\n]\n[INFO] done', "stopped"),
        (0, '{"State": 1}\n{oops', "running"),
        (0, "● a.service", "running"),
        (3, "not running", "stopped"),
        (4, "", "missing"),
        (1, "[]", "unknown"),
    ],
)
def test_any_scripts_answer_is_read(exit_status, printed, status):
    assert read_status(exit_status, printed) == status


def test_what_makes_a_new_release():
    base = Artifact("u", ports=(1, 2))
    new = {"uri": "v", "digest": "d", "command": "c", "ports": (1,), "envs": {"A": None}, "volumes": ("v",)}
    assert len({fingerprint(base), *(fingerprint(replace(base, **{name: new[name]})) for name in new)}) == 7
    assert fingerprint(replace(base, ports=(2, 1), insecure=True, login=Login("basic", "u", "s"))) == fingerprint(base)


def sh(script, stdin=b""):
    return subprocess.run(["sh", "-c", script], input=stdin, capture_output=True, check=True).stdout.decode()


def words_of(text):
    return sh(f"""eval "set -- $(awk -f '{WORDS}')"; for word; do printf '%s\\0' "$word"; done""", text).split("\0")[
        :-1
    ]


@settings(max_examples=40)
@given(TRICKY)
def test_sh_and_our_scripts_read_a_variable_as_it_was_given(value):
    envs = release_files(Artifact("u", envs={"A": value, "B": None}), "", "")["envs"].content
    assert sh(envs.decode() + 'printf %s "$A"') == value
    assert words_of(envs) == [f"A={value}", "B="]


@settings(max_examples=40)
@given(st.lists(TRICKY, max_size=4))
def test_a_command_is_split_like_shell_words(words):
    assert words_of(shlex.join(words).encode()) == words


def test_a_zombie_is_not_a_live_service():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        birth = f". '{WORDS.with_name('process.sh')}'; birth_of {child.pid}"
        assert sh(birth).strip().isdigit()
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert sh(birth) == ""


def test_a_command_is_never_expanded():
    assert words_of(b'a\\ b $HOME $(id) * ; "c\\d"') == ["a b", "$HOME", "$(id)", "*", ";", "c\\d"]


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("https://h/r.git", ("https://h/r.git", "", "")),
        ("https://h/r//a//b/?x=%2F&ref=f%2F1&y", ("https://h/r?x=%2F&y", "a//b", "f/1")),
        ("file:///srv/r//a", ("file:///srv/r", "a", "")),
        ("git@h:o/r.git//a?ref=v1", ("git@h:o/r.git", "a", "v1")),
    ],
)
def test_sources(source, parts):
    assert parse_source(source) == GitSource(*parts)


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("nginx", ("registry-1.docker.io", "library/nginx", "latest")),
        ("team/app:1.2", ("registry-1.docker.io", "team/app", "1.2")),
        ("docker.io/nginx", ("registry-1.docker.io", "library/nginx", "latest")),
        ("localhost/app", ("localhost", "app", "latest")),
        ("registry:5000/a/b:1@sha256:ab", ("registry:5000", "a/b", "sha256:ab")),
    ],
)
def test_images(reference, parts):
    assert parse_image(reference) == Image(*parts)


def test_architectures():
    names = {"x86_64": "amd64", "aarch64": "arm64", "armv8": "arm64", "riscv32": "riscv64", "i686": "386"}
    names |= {"armv7l": "arm", "s390x": "s390x"}
    assert {name: unix_architecture(name) for name in names} == names


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs/courier-reference.md"
    assert page.read_text() == sdk.reference(Courier, "courier"), "docs/courier.md says how to generate it"
