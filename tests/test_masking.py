import json
import shlex
from urllib.parse import quote, urlencode
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landform.masking import MASK, mask

SHOWN = {
    "plain": str,
    "repr": repr,
    "repr among quotes": lambda text: repr(f'"{text}" isn\'t valid'),
    "ascii": ascii,
    "bytes": lambda text: str(text.encode()),
    "json": json.dumps,
    "json in utf-8": lambda text: json.dumps(text, ensure_ascii=False),
    "json from go": lambda text: json.dumps(text, ensure_ascii=False).replace("<", r"\u003c").replace("&", r"\u0026"),
    "json from php": lambda text: json.dumps(text).replace("/", r"\/"),
    "path": quote,
    "query": lambda text: urlencode({"token": text}),
    "xml": escape,
    "shell": shlex.quote,
    "bytes of json": lambda text: repr(json.dumps({"password": text}).encode()),
    "json in json": lambda text: json.dumps({"body": json.dumps(text)}),
    "json in a query": lambda text: urlencode({"filter": json.dumps(text)}),
    "repr of a key error": lambda text: repr(RuntimeError(str(KeyError(text)))),
}
SECRETS = ["plum4711", "plum's 4711", 'plum "4711"', "plum'\"\\4711", "plüm/<&+% 🌳4711", "plum\r\n\t4711\n"]


@pytest.mark.parametrize("how", SHOWN)
def test_a_secret_is_found_however_it_is_shown(how):
    for secret in SECRETS:
        masked = mask(f"rejected {SHOWN[how](secret)} at once", [secret])
        assert (masked[:9], masked[-8:], MASK in masked) == ("rejected ", " at once", True)
        assert "4711" not in masked
        assert "plum" not in masked


def test_each_line_is_found_alone_indented_or_escaped():
    key = 'first line\n  "second" line\n'
    assert mask("  | first line\n  | " + json.dumps('"second" line'), [key]) == f'  | {MASK}\n  | "{MASK}"'


@pytest.mark.parametrize("secrets", [["abcdef", "defghi"], ["abcdefghi", "bcde"]])
def test_secrets_that_overlap_leave_nothing(secrets):
    assert mask("<abcdefghi>", secrets) == f"<{MASK}>"


def test_masking_twice_changes_nothing():
    assert mask(mask("a value", ["value"]), ["value", "sensitive"]) == f"a {MASK}"


def test_what_is_too_short_to_tell_from_ordinary_words_is_left():
    assert mask("no 1 is on", ["", "1", "no", "on\nis"]) == "no 1 is on"


@given(st.text(min_size=4), st.sampled_from([str, repr, ascii, json.dumps, quote]))
def test_any_text_is_masked_whole(secret, show):
    assert mask(show(secret), [secret]).replace(MASK, "").strip("'\"") == ""
