"""The indexes give the answers of trying every secret, and try only a few."""

import json
import random
from base64 import b64encode
from urllib.parse import quote

import pytest

from landform.masking import mask
from landform.plans import known_secrets
from landform.plans.known_secrets import KnownSecrets


@pytest.mark.parametrize("seed", range(20))
def test_the_answers_are_those_of_trying_every_secret(seed):
    chance = random.Random(seed)

    def word():
        return "".join(chance.choices('abAB12 -"\né', k=chance.randint(0, 12)))

    known, given = KnownSecrets(), [f"{word()}*{word()}" for _ in range(15)]  # "*" keeps it from being base64
    for secret in given:
        known.add(secret)
    secrets = {*given, *(b64encode(each.encode()).decode() for each in given)}
    folded = {each.lower() for each in secrets}
    for _ in range(60):
        change = chance.choice([str, str.upper, quote, json.dumps, lambda text: text[2:-1], lambda text: word()])
        text = chance.choice(["", word()]) + change(chance.choice(sorted(secrets)))
        low = text.lower()
        holds = mask(text, secrets) != text or mask(low, folded) != low
        spellings = (low, json.dumps(low, ensure_ascii=False)[1:-1]) if len(text) >= 6 else ()
        is_piece = low in folded or any(each in secret for each in spellings for secret in folded)
        assert known.mask(text) == mask(text, secrets)
        assert (known.are_in(text), known.are_revealed_by(text)) == (holds, holds or is_piece)


def test_few_of_many_similar_secrets_are_tried(monkeypatch):
    known, tried = KnownSecrets(), []
    for number in range(3000):
        known.add(f"password-for-user-{number}")
    monkeypatch.setattr(known_secrets, "mask", lambda text, secrets: tried.extend(secrets))
    known.mask("password-for-user-1234")
    assert "password-for-user-1234" in tried and len(tried) < 50
