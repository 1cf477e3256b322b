"""A list scheduler that renames on demand: the engine of `guided` and `reschedule`.

It issues a block's steps by priority. When the step that should go next would overwrite a register that
is still needed, it asks the scoreboard for another. The steps not yet issued can always run in their original
order, so it cannot deadlock.
"""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from renamer.analysis import Web
from renamer.analysis.list_scheduler import ListScheduler
from renamer.analysis.schedule import Schedule
from renamer.analysis.schedule_dag import ScheduleDAG
from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.sched.scoreboard import NEVER, RegisterPolicy, RegisterScoreboard
from renamer.sched.vopd_pairs import PairSelector, VopdPairs
from renamer.support.errors import IllegalMove
from renamer.target.instruction_classes import MEMORY_CLASSES

_LOOKAHEAD = 24
_MAX_RENAME_ATTEMPTS = 4
"""For each step that is issued."""


@dataclass(frozen=True)
class SchedulingPolicy:
    by_deadline: bool = False
    """Keep close to the original order, which needs fewer registers than going by critical path."""
    eager: bool = False
    """Rename for any step that is next by priority, not only for an urgent one."""
    fills_stalls: bool = True
    """Rename for a step that is not urgent if nothing else can issue."""
    shares_waits: bool = False
    pair_stall: int = 0
    """The cycles for which a step may be delayed to pair with a later one."""
    jitter: int = 0
    """Up to this many cycles are added to each priority at random."""
    seed: int = 0
    window: int = 400
    """The maximum distance in steps from the oldest unissued step to a candidate."""
    registers: RegisterPolicy = field(default_factory=RegisterPolicy)


class BlockSchedule(NamedTuple):
    schedule: Schedule
    moves: dict[Web, int]


def schedule_block(
    assignment: Assignment,
    block: Block,
    policy: SchedulingPolicy,
    may_move: Callable[[Web], bool],
    keep_order: bool,
    pairs: PairSelector | None = None,
) -> BlockSchedule:
    """With `keep_order`, the moves are also legal in the original order, and are applied to `assignment`.

    `pairs` selects the VOPD pairs. By default they are those that the scheduler's own registers allow.
    """
    scoreboard = RegisterScoreboard(assignment, block, policy.registers, may_move, keep_order)
    dag = assignment.graph(block)
    if pairs is None and assignment.target.has_vopd and not keep_order:
        pairs = PairSelector(VopdPairs(assignment, block))
    return BlockSchedule(_RenamingScheduler(dag, scoreboard, policy, pairs).run(), scoreboard.moves)


class _RenamingScheduler(ListScheduler):
    def __init__(
        self,
        dag: ScheduleDAG,
        scoreboard: RegisterScoreboard,
        policy: SchedulingPolicy,
        pairs: PairSelector | None,
    ) -> None:
        super().__init__(dag, pairs.is_pair if pairs else None, policy.window)
        self.pairs = pairs
        self.scoreboard = scoreboard
        self.policy = policy
        self.remaining_issue_cycles = dag.issue_bound
        priorities = _compute_deadlines(dag) if policy.by_deadline else [-height for height in dag.height]
        if policy.jitter:
            random = Random(policy.seed)
            priorities = [priority + int(random.random() * policy.jitter) for priority in priorities]
        # A meta instruction issues first, since it may free a register.
        self.priority = [
            priority if timing.issue else -NEVER
            for priority, timing in zip(priorities, dag.timings, strict=True)
        ]

    def issue_node(self, node: int) -> None:
        simulator, timing = self.simulator, self.dag.timings[node]
        simulator.now = max(simulator.now, self.scoreboard.get_free_cycle(node))
        simulator.issue((node,))
        self.scoreboard.issue(node, simulator.now - timing.issue, timing)
        self.remaining_issue_cycles -= timing.issue

    def pick_node(self) -> int:
        ready, pending, scoreboard = self.ready, self.pending, self.scoreboard
        now = self.simulator.now
        attempted: set[int] = set()
        if (partner := self._pick_vopd_partner()) is not None:
            return partner
        while True:
            while pending and pending[0][0] <= now:
                node = heappop(pending)[1]
                insort(ready, (self.priority[node], node))
            next_cycle = pending[0][0] if pending else NEVER
            stall_fillers = []
            attempts = _MAX_RENAME_ATTEMPTS
            for index, (_, node) in enumerate(ready):
                earliest = self.simulator.earliest(node)
                start = max(earliest, scoreboard.get_free_cycle(node))
                if start <= now:
                    return ready.pop(self._pick_sharing_wait(index, now))[1]
                next_cycle = min(next_cycle, start if earliest <= now else earliest)
                if earliest > now or node in attempted or not attempts:
                    continue
                if self.policy.eager or self._is_urgent(node):
                    attempts -= 1
                    attempted.add(node)
                    if scoreboard.break_false_dependences(node, now):
                        return ready.pop(index)[1]
                elif self.policy.fills_stalls:
                    stall_fillers.append(index)
            for index in stall_fillers[:attempts]:
                attempted.add(ready[index][1])
                if scoreboard.break_false_dependences(ready[index][1], now):
                    return ready.pop(index)[1]
            # A partially failed rename may still have freed a register.
            now = min(next_cycle, now + 1) if scoreboard.consume_change_flag() else next_cycle
            if now >= NEVER:  # the oldest step can issue if the registers are legal in the input order
                label = self.dag.graph.block.label
                raise IllegalMove(f"cannot schedule {label}: it has been reordered; call commit() first")

    def _pick_vopd_partner(self) -> int | None:
        """A step that can issue together with the last one, within `policy.pair_stall` cycles."""
        last, selector, simulator = self.simulator.unpaired, self.pairs, self.simulator
        if selector is None or last is None or last not in selector.pairs.components:
            return None
        deadline, scoreboard = simulator.now - 1 + self.policy.pair_stall, self.scoreboard
        arriving = [node for cycle, node in sorted(self.pending) if cycle <= deadline + 1]
        compatible = (
            node
            for node in chain((node for _, node in self.ready), arriving)
            if selector.pairs.are_compatible(last, node)
            and simulator.ready[node] <= deadline
            and not simulator.needs_wait(node)
        )
        candidates = list(islice(compatible, _LOOKAHEAD))
        free = [node for node in candidates if scoreboard.get_free_cycle(node) <= deadline]
        partner = selector.select_partner(last, free, scoreboard.get_register)
        for node in [node for node in candidates if node not in free][:_MAX_RENAME_ATTEMPTS]:
            if partner is None and scoreboard.break_false_dependences(node, deadline):
                partner = selector.select_partner(last, [node], scoreboard.get_register)
        if partner is not None:
            self.ready[:] = [item for item in self.ready if item[1] != partner]
            self.pending[:] = sorted(item for item in self.pending if item[1] != partner)
        return partner

    def _pick_sharing_wait(self, best: int, now: int) -> int:
        """If the best step needs an `s_waitcnt`, one that needs a later load as well can share it."""
        simulator = self.simulator
        if not self.policy.shares_waits or not simulator.needs_wait(self.ready[best][1]):
            return best
        waits = {
            index: simulator.needs_wait(node)
            for index, (_, node) in enumerate(self.ready[best : best + _LOOKAHEAD], best)
            if self._get_start(node) <= now
        }
        if not self._is_urgent(self.ready[best][1]) and not all(waits.values()):
            return min(waits, key=waits.__getitem__)
        return max(waits, key=waits.__getitem__)

    def _get_start(self, node: int) -> int:
        return max(self.simulator.earliest(node), self.scoreboard.get_free_cycle(node))

    def _is_urgent(self, node: int) -> bool:
        is_memory = self.dag.timings[node].kind in MEMORY_CLASSES
        return is_memory or self.dag.height[node] >= self.remaining_issue_cycles


def _compute_deadlines(dag: ScheduleDAG) -> list[int]:
    """When each step must issue for the original order to run with no stall."""
    deadlines = [0] * len(dag.timings)
    now = 0
    for node in reversed(range(len(deadlines))):
        now -= max(dag.timings[node].issue, dag.timings[node].busy)
        needed = [deadlines[successor] - latency for successor, latency in dag.successors[node]]
        deadlines[node] = min(now, -dag.tail[node], *needed)
    return deadlines
