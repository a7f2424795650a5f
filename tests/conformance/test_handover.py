"""A peer and landform take turns on one state, and give the answers that OpenTofu gives alone."""

import pytest

from tests.conformance.corpus import recorded
from tests.support.commands import LANDFORM
from tests.support.programs import require
from tests.support.scenarios import replay

# Between them they hold every kind of thing that a state can.
HANDED_OVER = [
    "core-for-each-awkward-keys",
    "core-number-precision",
    "core-sensitivity-changes",
    "lifecycle-deposed-left-behind",
    "module-provider-aliases",
    "provider-random-keepers",
    "state-workspaces",
]


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
@pytest.mark.parametrize("name", HANDED_OVER)
def test_taking_turns_with_a_peer(name, peer, env):
    replay(*recorded(name), [require(peer), LANDFORM], env)
