import pytest

from landform.outbound.tls import tls_context, trusted_authorities
from tests.support.servers import Certificate

BROKEN = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize("env", [{"SSL_CERT_FILE": "own/mixed"}, {"SSL_CERT_DIR": "absent:own", "SSL_CERT_FILE": "no"}])
def test_named_authorities_add_to_the_usual_ones_and_what_is_unreadable_is_passed_over(tmp_path, env):
    certificate = Certificate(tmp_path).path.read_text()
    (tmp_path / "own/folder").mkdir(parents=True)
    (tmp_path / "own/mixed").write_bytes(f"\ufeff# Büro\n{BROKEN}{certificate}".replace("\n", "\r\n").encode())
    usual, more = (tls_context(each, tmp_path).cert_store_stats()["x509"] for each in ({}, env))
    assert more == usual + 1
    assert certificate in trusted_authorities(env, tmp_path).replace("\r", "")


def test_an_authority_in_the_settings_is_the_only_one(tmp_path):
    assert tls_context({}, authority=Certificate(tmp_path).path.read_text()).cert_store_stats()["x509"] == 1
