"""A block's dependence graph, with the cycles of its nodes and edges."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import heappop, heappush

from renamer.analysis.dependences import DependenceGraph, DependenceKind, Edge
from renamer.analysis.list_scheduler import ListScheduler
from renamer.analysis.live_intervals import Segment
from renamer.analysis.manager import Analysis
from renamer.analysis.schedule import Counter, DagSimulator, Pairing, Schedule
from renamer.mir import Instruction
from renamer.target import Target
from renamer.target.instruction_classes import MEMORY_CLASSES, InstructionClass
from renamer.target.issue_simulator import MATRIX, TRANSCENDENTAL, VALU, IssueInfo
from renamer.target.timing import InstructionTiming, Timing
from renamer.target.wait_states import count_wait_states

_MATRIX_RESULT_DELAY = 3
"""Issue slots from the end of an MFMA's passes until another kind of instruction may read its result."""
_MIN_PATH_FREQUENCY = 0.2
"""Relative to the block's own. It includes a block under an EXEC mask, and excludes a loop's preheader."""
_COUNTERS = {
    InstructionClass.VECTOR_LOAD: Counter.VECTOR,
    InstructionClass.VECTOR_STORE: Counter.VECTOR,
    InstructionClass.LDS: Counter.LDS,
    InstructionClass.SCALAR_LOAD: Counter.SCALAR,
}


@dataclass(frozen=True, eq=False)
class ScheduleDAG:
    graph: DependenceGraph
    target: Target
    timings: list[InstructionTiming]
    successors: list[list[tuple[int, int]]]
    """(successor, edge latency) by node."""
    awaited: list[list[int]]
    """The memory operations that must have finished before a node issues."""
    arrival: list[int]
    """The cycle in which a node's operands from predecessor blocks are ready."""
    tail: list[int]
    """The cycles that must pass after a node issues even if nothing in the block reads it."""
    wait_issue: int

    @cached_property
    def issue_infos(self) -> list[IssueInfo]:
        """Each node reads its own index as a key, which its predecessors write."""
        return [
            IssueInfo(
                timing.issue,
                timing.latency,
                timing.units,
                (node,),
                self.successors[node],
                transfer=timing.transfer,
            )
            for node, timing in enumerate(self.timings)
        ]

    @cached_property
    def counter(self) -> list[Counter]:
        return [_COUNTERS.get(timing.kind, Counter.NONE) for timing in self.timings]

    @cached_property
    def height(self) -> list[int]:
        """From each node's issue to the block's end, along the longest path. Fixed steps order all."""
        height = [0] * len(self.timings)
        next_fixed = longest = 0
        for node in reversed(range(len(height))):
            issue = self.timings[node].issue
            own = max(self.tail[node], issue + (longest if self.graph.is_fixed[node] else next_fixed))
            for successor, latency in self.successors[node]:
                if latency + height[successor] > own:
                    own = latency + height[successor]
            height[node] = own
            longest = max(longest, own)
            next_fixed = own if self.graph.is_fixed[node] else next_fixed
        return height

    @property
    def critical_path(self) -> int:
        return max(self.height, default=0)

    @property
    def path_to_last_issue(self) -> int:
        """The critical path that reports show: a result that only later blocks read need not have arrived."""
        return replace(self, tail=[timing.issue for timing in self.timings]).critical_path

    @property
    def issue_bound(self) -> int:
        demands = (
            sum(timing.demand[unit] for timing in self.timings) for unit in (VALU, TRANSCENDENTAL, MATRIX)
        )
        return int(max(sum(timing.issue for timing in self.timings), *demands))

    def predecessor_counts(self, region: range) -> dict[int, int]:
        """For each node of the region, how many others in it must issue first."""
        counts = dict.fromkeys(region, 0)
        for node in region:
            for successor, _ in self.successors[node]:
                if successor in counts:
                    counts[successor] += 1
        return counts

    def latency(self, edge: Edge, sink: int) -> int:
        return _compute_edge_latency(
            edge, self.timings[edge.source], self.timings[sink], self.graph.instructions[sink], self.target
        )

    def simulate(self, order: Iterable[int], pairs: Pairing | None = None) -> Schedule:
        simulator = DagSimulator(self, pairs)
        simulator.issue(order)
        return simulator.schedule()

    @cached_property
    def ideal(self) -> Schedule:
        """The list scheduler's order, as if every value had a register of its own."""
        return ListScheduler(self).run()

    def __repr__(self) -> str:
        return f"<ScheduleDAG of {self.graph.block.label}: {len(self.timings)} steps>"


def build_schedule_dag(analysis: Analysis, graph: DependenceGraph, timing: Timing) -> ScheduleDAG:
    target = analysis.target
    timings = [get_instruction_timing(instruction, timing, target) for instruction in graph.instructions]
    successors: list[dict[int, int]] = [{} for _ in timings]
    awaited: list[list[int]] = []
    is_read = [False] * len(timings)
    unfenced: list[int] = []
    for node, edges in enumerate(graph.predecessors):
        loads = set()
        for edge in edges:
            source = edge.source
            latency = _compute_edge_latency(
                edge, timings[source], timings[node], graph.instructions[node], target
            )
            if successors[source].get(node, -1) < latency:
                successors[source][node] = latency
            is_read[source] |= edge.kind is DependenceKind.TRUE
            if latency > timings[source].issue and timings[source].kind in MEMORY_CLASSES:
                loads.add(source)
        if timings[node].kind in MEMORY_CLASSES:
            # Before gfx10 a workgroup shares its vector cache, so its fences do not wait for that.
            if target.generation >= 10 or _COUNTERS[timings[node].kind] is not Counter.VECTOR:
                unfenced.append(node)
        elif timings[node].kind is InstructionClass.WAIT:
            for access in unfenced:
                successors[access][node] = timings[access].latency
            loads.update(unfenced)
            unfenced = []
        awaited.append(sorted(loads))
    tail = [
        cycles.latency if instruction.def_count and not read else cycles.issue
        for cycles, instruction, read in zip(timings, graph.instructions, is_read, strict=True)
    ]
    edges_out = [list(latencies.items()) for latencies in successors]
    arrival = _compute_arrivals(analysis, graph, timing)
    return ScheduleDAG(
        graph, target, timings, edges_out, awaited, arrival, tail, timing.of("S_WAITCNT", target).issue
    )


def _compute_edge_latency(
    edge: Edge, source: InstructionTiming, sink: InstructionTiming, reader: Instruction, target: Target
) -> int:
    is_vector = isinstance(edge.through, Segment)
    if edge.kind is not DependenceKind.TRUE:
        if is_vector and source.to_memory and sink.kind in MEMORY_CLASSES:
            return source.to_memory
        return (
            source.latency
            if edge.kind is DependenceKind.OUTPUT and source.kind in MEMORY_CLASSES
            else source.issue
        )
    if (
        source.kind is sink.kind is InstructionClass.VECTOR_LOAD
        and "D16" in reader.opcode
        and target.generation >= 11
    ):
        return source.issue  # the other half of a register: loads return in order
    if cross_pipeline_latency := source.get_latency_to(sink.kind):
        return max(source.latency, cross_pipeline_latency)
    if target.generation > 9:
        return source.latency if is_vector else source.carry_latency or source.latency
    if source.busy and not sink.busy:
        return source.latency + _MATRIX_RESULT_DELAY * source.issue
    states = count_wait_states(source.kind, sink.kind, reader.opcode, not is_vector, target)
    return source.latency + states * min(source.issue, sink.issue or source.issue)


def compute_release_delay(last: InstructionTiming, is_write: bool, width: int) -> int:
    """The cycles for which a register stays reserved after its last access issues."""
    if is_write:
        # This part of the result is dead, but it must be written back before the register is written again.
        return last.latency if last.kind in MEMORY_CLASSES or last.busy else 0
    # A matrix instruction continues to read its accumulator.
    return last.busy if width >= 4 else 0


def get_instruction_timing(instruction: Instruction, timing: Timing, target: Target) -> InstructionTiming:
    register = (
        instruction.operands[0].register if instruction.opcode == "COPY" and instruction.operands else None
    )
    if register is None:
        return timing.of(instruction.opcode, target)
    move = timing.of("V_MOV_B32" if register.is_vector else "S_MOV_B32", target)
    extra = move.issue * (register.width - 1 if register.is_vector else (register.width - 1) // 2)
    return move.extend(extra) if extra else move


def _compute_arrivals(analysis: Analysis, graph: DependenceGraph, timing: Timing) -> list[int]:
    """A load that another block issues and leaves unread may still be in flight."""
    arrival = [0] * len(graph.steps)
    in_flight = _find_loads_in_flight(analysis, graph.block.number, timing)
    for register, segment in analysis.intervals.at_entry[graph.block.number].items():
        if register in in_flight:
            for slot in segment.slots:
                if (slot >> 1) in graph.steps:
                    node = (slot >> 1) - graph.steps.start
                    arrival[node] = max(arrival[node], in_flight[register])
    return arrival


def _find_loads_in_flight(analysis: Analysis, number: int, timing: Timing) -> dict[int, int]:
    """By register, the cycles that are left on entry to block `number`, along its frequent paths."""
    cfg, horizon = analysis.cfg, timing.of("GLOBAL_LOAD_DWORD", analysis.target).latency
    min_frequency = _MIN_PATH_FREQUENCY * cfg.frequency[number]
    remaining: dict[int, int] = {}
    visited = set()
    paths = [(0, source, 0) for source in sorted(cfg.predecessors[number])]
    while paths:
        elapsed, source, accessed = heappop(paths)
        if source in visited or cfg.frequency[source] < min_frequency:
            continue
        visited.add(source)
        for step_number in reversed(analysis.steps.of_block[source]):
            step = analysis.steps.all[step_number]
            instruction = analysis.get_instruction(analysis.blocks[source], step_number)
            cycles = get_instruction_timing(instruction, timing, analysis.target)
            elapsed += max(cycles.issue, cycles.busy)
            if elapsed >= horizon or cycles.kind is InstructionClass.WAIT:
                break
            for access in step.defs if cycles.kind in MEMORY_CLASSES else ():
                if access.register.unit_mask & accessed:
                    elapsed = max(elapsed, cycles.latency)  # a later instruction has waited for it
                for register in access.register.numbers:
                    remaining[register] = max(remaining.get(register, 0), cycles.latency - elapsed)
            accessed |= step.reads | step.kills
        else:
            for predecessor in cfg.predecessors[source]:
                heappush(paths, (elapsed, predecessor, accessed))
    return remaining
