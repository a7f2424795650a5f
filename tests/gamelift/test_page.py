"""The steps of docs/gamelift.md, as they are written."""

from tests.support.clouds import blocks_in, follow
from tests.support.network import require_loopback_only


def test_a_first_group_and_its_import(stack, env, fake):
    require_loopback_only()
    env |= {"AWS_ENDPOINT_URL": fake.account.url, "AWS_ENDPOINT_URL_GAMELIFT": fake.url}
    (main,), (life, importing) = blocks_in("gamelift.md", "hcl"), blocks_in("gamelift.md", "sh")
    *making, destroying = life.splitlines()
    stack.write(main)
    follow("\n".join(making), stack.directory, env)
    assert list(fake.groups) == ["arena"]
    stack.forget()
    follow(importing, stack.directory, env)
    assert stack.actions() == []
    follow(destroying, stack.directory, env)
    assert fake.groups == {}
