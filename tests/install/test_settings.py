import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landform import Error
from landform.addresses import ProviderSource
from landform.context import Context
from landform.diagnostics import SourceFile
from landform.install.cli_config import load_cli_config
from landform.install.modules.sources import parse_source
from landform.install.providers.lockfile import Lock, read_locks, write_locks
from landform.install.settings import parse_settings
from landform.masking import redacted

CONFIG = """\
# A comment
plugin_cache_dir = "$HOME/plugins" // another
disable_checkpoint = true
credentials "Example.com" { token = "a\\"b" }
/* and a
   third */
provider_installation {
  dev_overrides { "acme/widget" = "/build" }
  filesystem_mirror { path = "/one", include = ["acme/*",] }
  direct {}
}"""


def context_in(directory):
    return Context(directory, {"HOME": str(directory)}, print, directory)


@pytest.mark.parametrize("saved", [CONFIG, CONFIG + "\n", "\ufeff" + CONFIG.replace("\n", "\r\n")])
def test_the_cli_configuration_as_people_save_it(tmp_path, saved):
    (tmp_path / ".terraformrc").write_bytes(saved.encode())
    config = load_cli_config(context_in(tmp_path))
    assert config.plugin_cache == tmp_path / "plugins"
    assert config.tokens == {"example.com": 'a"b'}
    assert [*config.dev_overrides] == [ProviderSource("", "acme", "widget")]
    assert [(method.kind, method.location) for method in config.methods] == [
        ("filesystem_mirror", "/one"),
        ("direct", ""),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (".tofurc", 'credentials "a" {\n token = "s3cret\n}', r"tofurc:2: expected a closed string"),
        (".tofurc", "provider_installation {\n oci_mirror {}\n}", r'tofurc:2: landform has no "oci_mirror"'),
        (".tofurc", "provider_installation {\n filesystem_mirror {}\n}", 'needs the argument "path"'),
        (".tofurc", 'provider_installation { direct { exclude = ["a"] } }', "a pattern is"),
        (".tofurc", "provider_installation {", "expected a name"),
        (".tofurc", "a = " + "[" * 5000, "levels of nesting"),
        (".terraform.lock.hcl", '\nprovider "a.b/c/d" { version = "../1" }', r"hcl:2: .* one exact version"),
        (".terraform.lock.hcl", 'provider "a.b/c/d" { version = "1.0.0" }\n' * 2, "locked twice"),
        (".terraform.lock.hcl", "\n\n<<<<<<< HEAD", r"hcl:3: expected a name"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_explained_without_its_content(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(Error, match=message) as raised:
        (load_cli_config if name == ".tofurc" else read_locks)(context_in(tmp_path))
    assert "s3cret" not in str(raised.value)


@given(st.text('ab"\\{}[]=,#/* \n:'))
def test_any_settings_text_is_read_or_refused(text):
    with contextlib.suppress(Error):
        assert all(setting.range.end <= len(text) for setting in parse_settings(SourceFile("f", text)))


names = st.from_regex(r"[a-z]{1,5}", fullmatch=True)
sources = st.builds(ProviderSource, st.sampled_from(["registry.terraform.io", "a.example:8443"]), names, names)
hashes = st.frozensets(st.from_regex(r"(h1|zh):[A-Za-z0-9+/=]{4}", fullmatch=True), max_size=3)
locks = st.builds(Lock, st.sampled_from(["1.0.0", "2.1.0-rc.1"]), st.sampled_from(["", "~> 1.0"]), hashes)


@given(st.dictionaries(sources, locks, max_size=3))
def test_lock_files_round_trip(tmp_path_factory, entries):
    context = context_in(tmp_path_factory.mktemp("locks"))
    write_locks(context, entries)
    assert read_locks(context) == entries


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("./a/../b/", "./b"),
        ("..\\a", "../a"),
        ("../", "../"),
        ("acme/vpc/aws//modules/a", "registry.opentofu.org/acme/vpc/aws//modules/a"),
        ("Example.com/acme/vpc/aws", "example.com/acme/vpc/aws"),
        ("github.com/acme/repo/a/b?ref=v1", "git::https://github.com/acme/repo.git//a/b?ref=v1"),
        ("git@github.com:acme/repo.git//a?ref=v1", "git::ssh://git@github.com/acme/repo.git//a?ref=v1"),
        ("git::git@example.com:repo.git", "git::ssh://git@example.com/repo.git"),
        ("bucket.s3.amazonaws.com/m.zip", "s3::https://bucket.s3.amazonaws.com/m.zip"),
        ("/abs/path", "file:///abs/path"),
    ],
)
def test_sources_are_spelled_in_full(text, spelled):
    assert str(parse_source(text)) == spelled


@given(st.lists(st.sampled_from([*"/:?@.[a-", "//", "::", "git", "https://", "github.com", ".."])).map("".join))
def test_no_source_has_a_subdirectory_outside_its_package(text):
    with contextlib.suppress(Error):
        subdirectory = getattr(parse_source(text), "subdirectory", "")
        assert not subdirectory.startswith("/")
        assert ".." not in subdirectory.split("/")


def test_secrets_are_cut_from_urls():
    assert (
        redacted("git::https://me:p@ss@host/r?ref=v1&sshkey=KEY&TOKEN") == "git::https://host/r?ref=v1&sshkey=...&..."
    )
