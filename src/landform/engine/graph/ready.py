"""The order in which ready jobs start: those with the longest chain of operations behind them go first."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Generic, TypeVar

J = TypeVar("J")


def chain_lengths(before: Sequence[Sequence[int]], weight: Callable[[int], int]) -> list[int]:
    """For each node, the weight of the heaviest path that starts at it. `before` has what each node waits for."""
    lengths, unmeasured = [0] * len(before), [0] * len(before)
    for earlier in before:
        for first in earlier:
            unmeasured[first] += 1
    pending = [node for node, count in enumerate(unmeasured) if not count]
    while pending:
        node = pending.pop()
        lengths[node] = length = lengths[node] + weight(node)
        for first in before[node]:
            if lengths[first] < length:
                lengths[first] = length
            unmeasured[first] -= 1
            if not unmeasured[first]:
                pending.append(first)
    return lengths


class ReadyJobs(Generic[J]):
    """Jobs with chains of one length keep the order in which they came."""

    def __init__(self) -> None:
        self.count = 0
        self._by_chain: dict[int, deque[J]] = {}
        self._chains: list[int] = []  # a heap of the lengths, negated

    @property
    def longest_chain(self) -> int:
        return -self._chains[0]

    def add(self, chain: int, jobs: Sequence[J]) -> None:
        if chain not in self._by_chain:
            self._by_chain[chain] = deque()
            heappush(self._chains, -chain)
        self._by_chain[chain].extend(jobs)
        self.count += len(jobs)

    def take(self) -> J | None:
        if not self.count:
            return None
        self.count -= 1
        jobs = self._by_chain[-self._chains[0]]
        if len(jobs) == 1:
            del self._by_chain[-heappop(self._chains)]
        return jobs.popleft()
