import pytest
from hypothesis import given
from hypothesis import strategies as st

from landform.addresses import ROOT, ProviderSource
from landform.plans.dag import Dag
from landform.plans.rules.ordering import Group, order_steps

PROVIDER = ProviderSource("", "hashicorp", "null")


def ordered(*groups, size=1):
    """A graph with `size` steps for each group, and the first step of each."""
    dag = Dag()
    steps = {group: [dag.add(group) for _ in range(size)] for group in groups}
    order_steps(dag, steps, {})
    return dag, [each[0] for each in steps.values()]


@pytest.mark.parametrize(
    ("dependent", "dependency", "first"),
    [
        ("early", "early", "dependent"),
        ("late", "late", "dependent"),
        ("early", "late", "dependent"),
        ("early", "write", "dependent"),
        ("late", "write", "dependency"),
        ("write", "early", "dependency"),
        ("write", "late", "dependent"),
    ],
)
def test_which_goes_first(dependent, dependency, first):
    dag, (x, y) = ordered(Group(dependent, "x", ROOT, PROVIDER, ("y",)), Group(dependency, "y", ROOT, PROVIDER, ()))
    assert (x in dag.ancestors([y]), y in dag.ancestors([x])) == (first == "dependent", first == "dependency")


def test_instances_of_one_module_do_not_wait_for_each_other():
    one, two = ROOT.child("m", 0), ROOT.child("m", 1)
    dag, (x, own, other, outer) = ordered(
        Group("early", "module.m.x", one, PROVIDER, ("module.m.y", "z")),
        Group("early", "module.m.y", one, PROVIDER, ()),
        Group("early", "module.m.y", two, PROVIDER, ()),
        Group("early", "z", ROOT, PROVIDER, ()),
    )
    assert [x in dag.ancestors([step]) for step in (own, other, outer)] == [True, False, True]


def test_edges_grow_with_the_sum_of_the_instances():
    dag, _ = ordered(Group("early", "x", ROOT, PROVIDER, ("y",)), Group("early", "y", ROOT, PROVIDER, ()), size=1000)
    assert sum(map(len, dag.before)) < 4100


def test_the_deletes_of_a_chain_have_few_edges():
    names = tuple(map(str, range(200)))
    dag, steps = ordered(*[Group("early", name, ROOT, PROVIDER, names[:at]) for at, name in enumerate(names)])
    assert sum(map(len, dag.before)) < 2000
    assert [node for node in dag.in_order() if node in steps] == steps[::-1]


@given(st.lists(st.sets(st.integers(0, 6)), max_size=6), st.booleans())
def test_every_stored_dependency_orders_the_deletes(needs, is_acyclic):
    """A state need not list the indirect ones, may name blocks that stay, and may hold a cycle."""
    needs = [{each for each in need if not is_acyclic or each < at or each == 6} for at, need in enumerate(needs)]
    groups = [Group("early", str(at), ROOT, PROVIDER, tuple(map(str, need))) for at, need in enumerate(needs)]
    dag, steps = ordered(*groups)
    for step, need in zip(steps, needs, strict=True):
        assert all(step in dag.ancestors([steps[each]]) for each in need if each < len(steps))


def test_only_the_weakest_edge_of_a_cycle_gives_way():
    dag = Dag()
    a, b, c, d = map(dag.add, "abcd")
    dag.connect(a, b)
    dag.connect(b, c, weakness=1)
    dag.connect(c, a, weakness=2)
    dag.connect(c, d, weakness=2)
    assert dag.untangle() == []
    assert dag.in_order() == [a, b, c, d]


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=14))
def test_a_reported_cycle_is_real_and_none_is_missed(edges):
    dag = Dag()
    for node in range(8):
        dag.add(node)
    for first, then in edges:
        dag.connect(first, then)
    cycles = dag.untangle()
    assert bool(cycles) == any(then in dag.ancestors([first]) for first, then in edges)
    for cycle in cycles:
        assert all((first, then) in edges for then, first in zip(cycle, [*cycle[1:], cycle[0]], strict=True))
