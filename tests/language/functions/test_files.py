import pytest

from landform.diagnostics import Error
from landform.language.function_table import Functions
from landform.language.scope import Scope
from landform.values.python import to_python
from tests.support.expressions import evaluate


@pytest.fixture
def value_of(tmp_path):
    (tmp_path / "home").mkdir()
    return lambda text: to_python(evaluate(text, Scope(functions=Functions(tmp_path, tmp_path / "home"))))


def test_paths_start_at_the_given_directory_and_home(tmp_path, value_of):
    (tmp_path / "a.txt").write_text("here")
    (tmp_path / "home" / "a.txt").write_text("at home")
    assert value_of('[file("a.txt"), file("~/a.txt")]') == ["here", "at home"]
    assert value_of('[abspath("x"), pathexpand("~/x")]') == [f"{tmp_path}/x", f"{tmp_path}/home/x"]


def test_a_changed_template_is_read_again(tmp_path, value_of):
    for text in ("one", "two"):
        (tmp_path / "t").write_text(text + "${n}")
        assert value_of('templatefile("t", { n = 1 })') == text + "1"


def test_a_template_may_render_itself_but_not_for_ever(tmp_path, value_of):
    (tmp_path / "t").write_text('${n}%{ if n != 0 }${templatefile("t", { n = n - 1 })}%{ endif }')
    assert value_of('templatefile("t", { n = 3 })') == "3210"
    with pytest.raises(Error, match="more than 32 deep"):
        value_of('templatefile("t", { n = -1 })')


def test_an_error_in_a_template_names_its_file_and_line(tmp_path, value_of):
    (tmp_path / "page.tftpl").write_text("fine\n${n.missing}\n")
    with pytest.raises(Error, match=r"page\.tftpl:2"):
        value_of('templatefile("page.tftpl", { n = {} })')


def test_the_directory_is_not_part_of_the_pattern(tmp_path):
    directory = tmp_path / "[a]{"
    directory.mkdir()
    (directory / "x").touch()
    assert evaluate('fileset(".", "*")', Scope(functions=Functions(directory, tmp_path))) == evaluate('toset(["x"])')


def test_fileset_follows_links_and_refuses_a_loop(tmp_path, value_of):
    (tmp_path / "home" / "x").touch()
    (tmp_path / "link").symlink_to("home")
    assert sorted(value_of('fileset(".", "**")')) == ["home/x", "link/x"]
    (tmp_path / "home" / "up").symlink_to("..")
    with pytest.raises(Error, match="loop"):
        value_of('fileset(".", "**")')
