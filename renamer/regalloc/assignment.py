"""`Assignment`: a register for every web and an order for every block. Each change preserves legality."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from operator import attrgetter, index
from typing import TYPE_CHECKING, NamedTuple

from renamer.analysis import Analysis, Segment, Web
from renamer.analysis.slot_indexes import get_read_slot, get_step, is_write_slot
from renamer.mir import AGPR_BASE, Bank, Block, Function, Instruction, Module, format_assembly_name
from renamer.mir.editor import Edit, assign_ids
from renamer.regalloc.allocatable import AllocatableRegisters
from renamer.regalloc.editor import Editor
from renamer.regalloc.live_reg_matrix import LiveRegMatrix, Span, iterate_bits, merge_spans
from renamer.regalloc.ordering import Ordering, find_order_violations, reorder_block
from renamer.regalloc.queries import InstructionQueries
from renamer.regalloc.rewriter import rewrite
from renamer.support.errors import IllegalMove, InputError
from renamer.target import Budget, register_budget, target_of
from renamer.target.register_info import compute_register_usage
from renamer.target.timing import Timing, load_timing

if TYPE_CHECKING:
    # The dependence graph is slow to import, and a pass that only renames does not need it.
    from renamer.analysis.schedule_dag import ScheduleDAG
    from renamer.inputs import Input
    from renamer.regalloc.dependences import Dependence

_ErrorFactory = Callable[[Web, int], IllegalMove]


class Move(NamedTuple):
    """A web, and the register that it has moved to."""

    web: Web
    """The web that moved."""
    register: int
    """Its new lowest register."""

    def __str__(self) -> str:
        return f"{self.web} to {format_assembly_name(self.register, self.web.width)}"

    def __repr__(self) -> str:
        return f"<Move {self}>"


class Assignment(InstructionQueries):
    """A register for every web and an order for every block. It is legal at all times.

    Registers are numbers: VGPRs from 0, and AGPRs from `AGPR_BASE`. A web's register is its lowest.
    """

    def __init__(
        self, analysis: Analysis, budget: Budget | None = None, timing: Timing | None = None
    ) -> None:
        self.analysis = analysis
        """The function's analyses, which copies share."""
        self.function = analysis.function
        """The MIR, without the moves and orders of this assignment."""
        self.target = analysis.target
        """The processor."""
        self.budget = budget or register_budget(self.function, self.target)
        """The registers that a move may use."""
        self.parent: Assignment | None = None
        """The assignment whose result, changed by `edits`, is `function`. None for the input."""
        self.edits: Sequence[Edit] = ()
        """The edits that made `function` from the result of `parent`."""
        self.llc_schedule_source: Callable[[Assignment], list[Assignment]] = lambda _: []
        self._timing = timing
        self._registers: dict[Web, int] = {}
        """Only the webs whose register differs from `web.home`."""
        self._orderings: dict[int, Ordering] = {}
        self._spans: dict[Web, list[Span]] = {}
        self._occupants: dict[int, dict[int, list[Segment]]] = {}
        """The segments by block and register. Any move clears it."""
        self._graphs: dict[int, ScheduleDAG] = {}
        self._applied: tuple[object, Function] | None = None
        """The last result of `apply`, with the registers and orders that it has."""

    @staticmethod
    def from_input(loaded: "Input", function: str | None = None) -> "Assignment":
        """The input's own assignment of the function named `function`, which a module of one may omit."""
        loaded.require_allocated()
        names = [candidate.name for candidate in loaded.module.functions]
        if function is None and len(names) != 1:
            raise InputError(f"name one of the {len(names)} functions: {', '.join(names[:10])}", loaded.name)
        selected = loaded.module.function(function or names[0])
        return Assignment(Analysis(selected, loaded.targets[selected.name]))

    @staticmethod
    def from_function(function: Function, mcpu: str | None = None, mattr: str = "") -> "Assignment":
        """The assignment that the post-RA `function` has. `mcpu` is needed if its IR names no processor."""
        if any(register.bank is Bank.VIRTUAL for register in compute_register_usage(function).registers):
            cause = f"'{function.name}' has virtual registers; renamer.load allocates them"
            raise InputError(cause, function.path, function.line)
        return Assignment(Analysis(function, target_of(function, mcpu, mattr)))

    def __repr__(self) -> str:
        counts = f"{len(self.webs)} webs, {len(self._registers)} moved"
        return f"<Assignment of {self.function.name} on {self.target.cpu}: {counts}>"

    @cached_property
    def webs(self) -> list[Web]:
        """All webs, by `number`."""
        return self.analysis.webs

    @cached_property
    def allocatable(self) -> AllocatableRegisters:
        """The registers that each web may have, regardless of interference."""
        return AllocatableRegisters(self.analysis, self.budget)

    @cached_property
    def _matrix(self) -> LiveRegMatrix:
        intervals = (
            (segment.start, segment.end, segment.register) for segment in self.analysis.webs_by_segment
        )
        matrix = LiveRegMatrix([])
        matrix.set_intervals(range(self.analysis.steps.slot_count), intervals)
        return matrix

    @property
    def timing(self) -> Timing:
        """The timing rules behind latencies and costs."""
        return self._timing or load_timing()

    def hot_blocks(self, min_frequency: float = 0.0) -> list[Block]:
        """Blocks by descending frequency. The entry block's frequency is 1."""
        frequency = self.analysis.frequency
        hot = (block for block in self.function.blocks if frequency(block) >= min_frequency)
        # Rounded, so that equally hot blocks keep their layout order.
        return sorted(hot, key=lambda block: -float(f"{frequency(block):.9g}"))

    def webs_in(self, block: Block) -> list[Web]:
        """The webs that are live anywhere in `block`, by start slot."""
        return list(
            dict.fromkeys(map(self.analysis.webs_by_segment.__getitem__, self.analysis.get_segments(block)))
        )

    def register_of(self, web: Web) -> int:
        """The lowest register that `web` has now."""
        if web.number >= len(self.webs) or self.webs[web.number] is not web:
            raise IllegalMove(f"{web} belongs to another function than {self.function.name}")
        return self._registers.get(web, web.home)

    def get_segment_register(self, segment: Segment) -> int:
        """The register that `segment` has now."""
        web = self.analysis.webs_by_segment[segment]
        return segment.register + self._registers.get(web, web.home) - web.home

    def density(self, block: Block) -> dict[int, int]:
        """The number of segments assigned to each register in `block`."""
        counts = Counter(map(self.get_segment_register, self.analysis.get_segments(block)))
        return dict(sorted(counts.items()))

    def unused_registers(self, block: Block) -> list[int]:
        """The allocatable registers that are not live anywhere in `block`."""
        slots = self.analysis.get_slots(block)
        return list(
            iterate_bits(self.allocatable.usable & ~self._matrix.get_occupied(slots.start, slots.stop))
        )

    def get_used_registers(self, block: Block) -> set[int]:
        """The registers that are live anywhere in `block`."""
        slots = self.analysis.get_slots(block)
        return set(iterate_bits(self._matrix.get_occupied(slots.start, slots.stop)))

    def free_registers(self, web: Web, avoid: Iterable[int] = ()) -> list[int]:
        """Every register that `web` can move to now, lowest first, without overlapping any in `avoid`."""
        starts = iterate_bits(self.legal_starts(web) & ~(1 << self.register_of(web)))
        if avoided := set(avoid):
            return [start for start in starts if avoided.isdisjoint(range(start, start + web.width))]
        return list(starts)

    def can_move(self, web: Web, register: int) -> bool:
        """Whether `move(web, register)` would succeed."""
        return register >= 0 and bool(self.legal_starts(web) >> register & 1)

    def legal_starts(self, web: Web) -> int:
        """`free_registers` and the web's current register, as a bit set."""
        blocked = self._matrix.compute_blocked_starts(self.get_spans(web), self.register_of(web))
        return self.allocatable.get_starts(web) & ~blocked

    def webs_in_the_way(self, web: Web, register: int) -> list[Web]:
        """The webs that must move before `web` can start at `register`."""
        interfering: dict[Web, None] = {}
        for segment in web.segments:
            start, end = self.get_extent(segment)
            for other in self._get_occupants(segment.block).get(segment.register + register - web.home, ()):
                other_start, other_end = self.get_extent(other)
                if other_start < end and start < other_end:
                    interfering[self.analysis.webs_by_segment[other]] = None
        return [other for other in interfering if other is not web]

    def move(self, web: Web, register: int) -> None:
        """Move the web so that it starts at `register`, or raise IllegalMove with the reason."""
        self._move(web, index(register), self._make_error)

    def move_all(self, registers: Mapping[Web, int]) -> None:
        """Move several webs at once, so that they can swap or evict each other. The update is atomic."""
        self._move_all(registers, self._make_error)

    def try_move_all(self, registers: Mapping[Web, int]) -> bool:
        """Like `move_all`, but return False instead of computing a reason and raising."""
        try:
            self._move_all(registers, lambda *_: IllegalMove())
        except IllegalMove:
            return False
        return True

    def graph(self, block: Block) -> "ScheduleDAG":
        """The block's dependences that no renaming removes, with their latencies."""
        if block.number not in self._graphs:
            from renamer.analysis.dependences import build_dependence_graph
            from renamer.analysis.schedule_dag import build_schedule_dag

            graph = build_dependence_graph(self.analysis, block)
            self._graphs[block.number] = build_schedule_dag(self.analysis, graph, self.timing)
        return self._graphs[block.number]

    def dependences(self, block: Block) -> list["Dependence"]:
        """The true and false dependences of `block` under the current registers, by sink."""
        from renamer.regalloc.dependences import compute_true_dependences

        true = compute_true_dependences(self.analysis, self.graph(block), self.get_segment_register)
        return sorted([*true, *self.false_dependences(block)], key=attrgetter("sink", "source"))

    def false_dependences(self, block: Block) -> list["Dependence"]:
        """The WAR and WAW dependences on vector registers in `block`, by descending cost."""
        from renamer.regalloc.dependences import compute_false_dependences

        edges = compute_false_dependences(self.analysis, self.graph(block), self._sort_segments(block))
        return sorted(edges, key=lambda edge: (-edge.cost, edge.sink))

    def must_follow(self, block: Block) -> list[set[int]]:
        """Each step's predecessors under the current registers, excluding region boundaries."""
        from renamer.regalloc.dependences import compute_predecessors

        return compute_predecessors(self.graph(block).graph, self._sort_segments(block))

    def instructions(self, block: Block) -> list[Instruction]:
        """The input instruction of each step of `block`; for a bundle, its first."""
        return self.graph(block).graph.instructions

    def regions(self, block: Block) -> list[range]:
        """The scheduling regions of `block`, as ranges of steps. A block's steps count from 0."""
        return self.graph(block).graph.regions

    def order(self, block: Block) -> Sequence[int]:
        """The steps of `block` in their current order."""
        ordering = self._orderings.get(block.number)
        return ordering.order if ordering else range(len(self.analysis.steps.of_block[block.number]))

    def barriers(self, block: Block) -> frozenset[int]:
        """The steps of `block` before which `reorder` has put a `SCHED_BARRIER 0`."""
        ordering = self._orderings.get(block.number)
        return ordering.barriers if ordering else frozenset()

    def reorder(
        self, block: Block, order: Iterable[int], moves: Mapping[Web, int] = {}, barriers: Iterable[int] = ()
    ) -> None:
        """Atomically set the order of the steps of `block` and apply `moves` to webs that are local to it.

        `barriers` are the steps before which a `SCHED_BARRIER 0` keeps llc from undoing the order.
        """
        ordering = self._validate_order(block, order, barriers)
        changed = self._validate_moves(moves)
        if outside := [web for web in changed if not web.is_local or web.blocks != (block.number,)]:
            raise IllegalMove(f"cannot move {outside[0]} with {block.label}: it is not local to that block")

        slots, intervals = self.analysis.get_slots(block), []
        for segment in self.analysis.get_segments(block):
            web = self.analysis.webs_by_segment[segment]
            register = segment.register + changed.get(web, self.register_of(web)) - web.home
            intervals.append((register, *self._compute_extent(ordering, segment), web.number))
        for first, second in pairwise(sorted(intervals)):
            if first[0] == second[0] and first[2] > second[1]:
                both = f"{self.webs[first[3]]} and {self.webs[second[3]]}"
                name = format_assembly_name(first[0])
                raise IllegalMove(f"cannot reorder {block.label}: {both} would share {name}")

        self._matrix.set_intervals(slots, ((start, end, register) for register, start, end, _ in intervals))
        self._set_registers(changed)
        for web in self.webs_in(block):
            self._spans.pop(web, None)
        self._orderings[block.number] = ordering
        if not ordering.barriers and ordering.order == tuple(range(len(ordering.order))):
            del self._orderings[block.number]

    def reallocate(
        self,
        orders: Mapping[Block, Iterable[int]],
        allocate: Callable[[dict[Web, list[Span]]], Mapping[Web, int] | None],
    ) -> "Assignment | None":
        """A copy with these block `orders`, and the registers that `allocate` returns for the new spans.

        Unlike in `reorder`, any web may move. Return None if `allocate` does.
        """
        result = self.copy()
        result._spans.clear()
        for block, order in orders.items():
            result._orderings[block.number] = self._validate_order(block, order, ())
        spans = {web: result.get_spans(web) for web in self.webs}
        if (registers := allocate(spans)) is None:
            return None
        result._set_registers(self._validate_moves(registers))
        for block in self.function.blocks:
            result.reorder(block, result.order(block), barriers=result.barriers(block))
        return result

    @property
    def reordered_blocks(self) -> set[int]:
        """The numbers of the blocks with a new order or with barriers."""
        return set(self._orderings)

    @property
    def moves(self) -> list[Move]:
        """The webs whose register differs from `web.home`."""
        return [Move(web, self._registers[web]) for web in sorted(self._registers, key=attrgetter("number"))]

    def get_changed_blocks(self) -> set[int]:
        """The numbers of the blocks that a move or a reordering has changed."""
        return {number for web in self._registers for number in web.blocks} | self.reordered_blocks

    def peak_pressure(self, block: Block | None = None) -> int:
        """The most vector registers that are live at once, in `block` or else in the function."""
        slots = self.analysis.get_slots(block) if block else range(len(self._matrix.occupied))
        return max(map(int.bit_count, self._matrix.occupied[slots.start : slots.stop]))

    def register_counts(self) -> tuple[int, int]:
        """The VGPR and AGPR counts up to the highest register in use, excluding reserved registers."""
        occupied = self._matrix.get_occupied(0, len(self._matrix.occupied)) & ~self.allocatable.reserved
        return (occupied & (1 << AGPR_BASE) - 1).bit_length(), (occupied >> AGPR_BASE).bit_length()

    def copy(self) -> "Assignment":
        """An independent assignment that shares this one's analyses."""
        clone = copy(self)
        clone._registers = self._registers.copy()
        clone._orderings = self._orderings.copy()
        clone._spans = self._spans.copy()
        if "_matrix" in vars(self):
            clone._matrix = self.copy_matrix()
        return clone

    def copy_matrix(self) -> LiveRegMatrix:
        """The registers that are occupied in each slot now."""
        return LiveRegMatrix(self._matrix.occupied.copy())

    def edit(self) -> Editor:
        """An editor for the function that `apply` returns. Its `commit` gives the next assignment."""
        return Editor(self)

    def commit(self) -> "Assignment":
        """An assignment for the function that `apply` returns, with no moves yet and new analyses."""
        return self.derive(self.apply()) if self.get_changed_blocks() else self.copy()

    def update_budget(self) -> "Assignment":
        """As `commit`. If the function has gained a wave, the budget shrinks to keep it."""
        committed = self.commit()
        budget = register_budget(committed.function, self.target)
        return committed.reset(budget if budget.waves > self.budget.waves else None)

    def derive(self, function: Function, edits: Iterable[Edit] = ()) -> "Assignment":
        """An assignment for `function`, which `edits` made from the result of `apply`."""
        derived = Assignment(Analysis(assign_ids(function), self.target), self.budget, self._timing)
        derived.parent, derived.edits = self.copy(), tuple(edits)
        return derived

    def reset(self, budget: Budget | None = None) -> "Assignment":
        """An assignment for the same `function` with no moves, within `budget` if one is given."""
        identity = Assignment(self.analysis, budget or self.budget, self._timing)
        identity.parent, identity.edits, identity._graphs = self.parent, self.edits, self._graphs
        identity.llc_schedule_source = self.llc_schedule_source
        return identity

    def get_llc_schedules(self) -> list["Assignment"]:
        """The input function as llc compiles it under its other scheduler settings. Empty unless given IR."""
        root = self.history[0].reset()
        return root.llc_schedule_source(root)

    @property
    def history(self) -> list["Assignment"]:
        """Every assignment from that of the input function to this one."""
        history = [self]
        while history[-1].parent:
            history.append(history[-1].parent)
        return history[::-1]

    @property
    def is_identity(self) -> bool:
        """Whether `apply` returns the input function."""
        return self.parent is None and not self._registers and not self._orderings

    def differences(self, other: "Assignment") -> list[set[int]]:
        """The blocks in which the copy `other` differs, in groups that `adopt` accepts independently."""
        groups = {
            number: {number}
            for number in self._orderings.keys() | other._orderings.keys()
            if self._orderings.get(number) != other._orderings.get(number)
        }
        for web in self._registers | other._registers:
            if self._registers.get(web) != other._registers.get(web):
                parts = [groups.setdefault(number, {number}) for number in web.blocks]
                largest = max(parts, key=len)
                for part in parts:
                    if part is not largest:
                        largest |= part
                        groups.update(dict.fromkeys(part, largest))
        return sorted({id(group): group for group in groups.values()}.values(), key=min)

    def adopt(self, other: "Assignment", blocks: set[int]) -> None:
        """Take the registers and order of `blocks`, a union of groups from `differences`, from `other`."""
        adopted_blocks = [self.analysis.blocks[number] for number in blocks]
        webs = dict.fromkeys(web for block in adopted_blocks for web in self.webs_in(block))
        changed = self._validate_moves({web: other.register_of(web) for web in webs})
        if outside := [web for web in changed if not blocks.issuperset(web.blocks)]:
            raise IllegalMove(f"cannot adopt {outside[0]} without all of its blocks")
        self._set_registers(changed)
        for web in webs:
            self._spans.pop(web, None)
        for block in adopted_blocks:
            slots = self.analysis.get_slots(block)
            self._matrix.occupied[slots.start : slots.stop] = other._matrix.occupied[slots.start : slots.stop]
            self._orderings.pop(block.number, None)
            if block.number in other._orderings:
                self._orderings[block.number] = other._orderings[block.number]

    def apply(self) -> Function:
        """A new function with the moves and block orders applied."""
        if not self._registers and not self._orderings:
            return self.function
        state = self._registers, self._orderings
        if self._applied is None or self._applied[0] != state:
            self._applied = (self._registers.copy(), self._orderings.copy()), self._rewrite()
        return self._applied[1].clone()

    def _rewrite(self) -> Function:
        renamed = rewrite(self.analysis, {web: register - web.home for web, register in self.moves})
        blocks = {block.number: block for block in renamed.blocks}
        for number, ordering in self._orderings.items():
            blocks[number] = reorder_block(blocks[number], self.analysis, ordering)
        return renamed.with_blocks(list(blocks.values()))

    def get_extent(self, segment: Segment) -> tuple[int, int]:
        """The half-open slot range of `segment` under the current order."""
        ordering = self._orderings.get(segment.block)
        return self._compute_extent(ordering, segment) if ordering else (segment.start, segment.end)

    def get_spans(self, web: Web) -> list[Span]:
        if len(web.segments) == 1:
            return [tuple.__new__(Span, (*self.get_extent(web.segments[0]), 1))]  # without a Python frame
        if web not in self._spans:
            intervals = ((*self.get_extent(segment), segment.register - web.home) for segment in web.segments)
            self._spans[web] = merge_spans(intervals)
        return self._spans[web]

    def _get_occupants(self, block_number: int) -> dict[int, list[Segment]]:
        if block_number not in self._occupants:
            occupants = self._occupants[block_number] = {}
            for segment in self.analysis.get_segments(self.analysis.blocks[block_number]):
                occupants.setdefault(self.get_segment_register(segment), []).append(segment)
        return self._occupants[block_number]

    def _sort_segments(self, block: Block) -> list[tuple[int, Segment]]:
        segments = self.analysis.get_segments(block)
        pairs = zip(map(self.get_segment_register, segments), segments, strict=True)
        return sorted(pairs, key=lambda pair: (pair[0], self.get_extent(pair[1])))

    def _compute_extent(self, ordering: Ordering, segment: Segment) -> tuple[int, int]:
        first, position = self.analysis.steps.of_block[segment.block].start, ordering.position
        slots = [
            get_read_slot(first + position[node]) + is_write_slot(slot)
            if 0 <= (node := get_step(slot) - first) < len(position)
            else slot
            for slot in segment.slots
        ]
        return min(slots), max(slots) + 1

    def _validate_order(self, block: Block, order: Iterable[int], barriers: Iterable[int]) -> Ordering:
        ordering = Ordering.create(list(map(index, order)), frozenset(map(index, barriers)))
        is_changed = ordering.barriers or ordering.order != tuple(range(len(self.order(block))))
        if is_changed and (cause := next(find_order_violations(self.graph(block).graph, ordering), None)):
            raise IllegalMove(f"cannot reorder {block.label}: {cause}")
        return ordering

    def _validate_moves(self, registers: Mapping[Web, int]) -> dict[Web, int]:
        changed = {
            web: index(register) for web, register in registers.items() if register != self.register_of(web)
        }
        for web, register in changed.items():
            if not self.allocatable.allows(web, register):
                raise self._make_error(web, register)
        return changed

    def _move_all(self, registers: Mapping[Web, int], make_error: _ErrorFactory) -> None:
        changed = self._validate_moves(registers)
        if len(changed) == 1:
            self._move(*changed.popitem(), make_error)
            return
        self._toggle(changed)
        previous = {web: self.register_of(web) for web in changed}
        inserted: list[Web] = []
        self._set_registers(changed)
        for web, register in changed.items():
            if self._matrix.compute_blocked_starts(self.get_spans(web)) >> register & 1:
                error = make_error(web, register)
                self._toggle(inserted)
                self._set_registers(previous)
                self._toggle(changed)
                raise error
            self._toggle([web])
            inserted.append(web)

    def _set_registers(self, registers: Mapping[Web, int]) -> None:
        self._occupants = {}
        for web, register in registers.items():
            if register == web.home:
                self._registers.pop(web, None)
            else:
                self._registers[web] = register

    def _move(self, web: Web, register: int, make_error: _ErrorFactory) -> None:
        if not self.can_move(web, register):
            raise make_error(web, register)
        self._matrix.shift(self.get_spans(web), self.register_of(web), register)
        self._set_registers({web: register})

    def _toggle(self, webs: Iterable[Web]) -> None:
        for web in webs:
            self._matrix.toggle(self.get_spans(web), self.register_of(web))

    def _make_error(self, web: Web, register: int) -> IllegalMove:
        if not self.allocatable.allows(web, register):
            cause = next(self.allocatable.find_violations(web, register))
        else:
            cause = f"{self.webs_in_the_way(web, register)[0]} is live there"
        return IllegalMove(f"cannot move {Move(web, register)}: {cause}")


def apply_assignments(original: Module, assignments: Iterable[Assignment]) -> Module:
    """The module with these assignments' functions rewritten."""
    return original.with_functions(assignment.apply() for assignment in assignments)
