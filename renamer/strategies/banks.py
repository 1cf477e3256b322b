"""Forms VOPD pairs and removes VGPR bank conflicts, by renaming, commuting and reordering."""

from collections.abc import Callable, Mapping
from functools import partial

from renamer.analysis import Web
from renamer.mir import Block, Instruction
from renamer.regalloc import Assignment
from renamer.regalloc.bank_solver import BankSolver
from renamer.regalloc.commuting import commute_operands
from renamer.regalloc.recoloring import assign_banks
from renamer.sched.barriers import allows_barrier, select_barriers
from renamer.sched.scheduler import BlockSchedule, SchedulingPolicy, schedule_block
from renamer.sched.vopd_pairs import SolvingPairSelector, VopdPairs
from renamer.search.requests import Scoring, Search
from renamer.search.selector import CandidateSelector, run_search
from renamer.strategies.bank_renaming import create_bank_move_filter, rename_for_banks, select_blocks
from renamer.target.instruction_classes import InstructionClass

_POLICIES = (
    SchedulingPolicy(shares_waits=True, pair_stall=5),
    SchedulingPolicy(by_deadline=True, shares_waits=True, pair_stall=2),
    *(
        SchedulingPolicy(by_deadline=seed % 2 == 1, shares_waits=True, pair_stall=5, jitter=12, seed=seed)
        for seed in range(10)
    ),
)
_STEP_BUDGET = 1600
"""The steps to schedule for one block, over all policies."""
_PAIR_VALUE = 8
"""The cycles of a block's latency that one more pair is worth, in choosing among its schedules."""
_SCHEDULING_RUNS = 2
_BARRIER = "SCHED_BARRIER"


def rename(assignment: Assignment, effort: int = 12, min_frequency: float = 0.0) -> Search:
    """`effort` bounds the llc runs. A function with no conflict and no unpaired component needs none."""
    return run_search(assignment, optimize_banks, effort, min_frequency)


def optimize_banks(selector: CandidateSelector) -> Scoring:
    yield from selector.run_stage(rename_for_banks, max(1, selector.remaining_runs - _SCHEDULING_RUNS))
    if selector.remaining_runs and (policies := _choose_policies(selector)):
        yield from selector.evaluate_transform(partial(_schedule_pairs, policies))


def _choose_policies(selector: CandidateSelector) -> dict[int, SchedulingPolicy]:
    """The best policy for each block whose schedule has more pairs than llc's code, by block number."""
    blocks = select_blocks(selector, with_conflicts=False, with_pairs=True)
    if not blocks:
        return {}
    start = _commit_orders(selector.best, blocks)
    may_move, policies = create_bank_move_filter(start), {}
    for block in (start.analysis.blocks[block.number] for block in blocks):
        step_count = len(start.order(block))
        schedules = {
            policy: _schedule_block(start, block, policy, _create_solver(start, may_move))[0].schedule
            for policy in _POLICIES[: max(2, min(step_count // 8, _STEP_BUDGET // step_count))]
        }
        policy, best = min(
            schedules.items(), key=lambda item: item[1].length - _PAIR_VALUE * len(item[1].paired)
        )
        # llc pairs the moves of a tuple copy with each other.
        copy_pairs = sum(len(moves) // 2 for moves in VopdPairs(start, block).expansions)
        if len(best.paired) + copy_pairs > selector.best_cost.block_counts[block.number].vopd_pairs:
            policies[block.number] = policy
    return policies


def _commit_orders(assignment: Assignment, blocks: list[Block]) -> Assignment:
    """Make the order of `blocks` the scheduler's input, without the barriers that passes have added."""
    original = {item.id for item in assignment.history[0].function.instructions() if item.opcode == _BARRIER}
    numbers = {block.number for block in blocks}
    editor = assignment.edit()
    for block in editor.function.blocks:
        for instruction in block.instructions if block.number in numbers else ():
            if instruction.opcode == _BARRIER and instruction.id not in original:
                editor.remove(instruction)
    if editor.log:
        return editor.commit(prove=False)
    return assignment.commit() if numbers & assignment.reordered_blocks else assignment


def _create_solver(assignment: Assignment, may_move: Callable[[Web], bool]) -> BankSolver:
    return BankSolver(assignment, may_move, may_evict=lambda web: web.width == 1)


def _schedule_block(
    assignment: Assignment, block: Block, policy: SchedulingPolicy, solver: BankSolver
) -> tuple[BlockSchedule, SolvingPairSelector]:
    solver.constrain_sources(block, InstructionClass.MATRIX)
    pairs = SolvingPairSelector(VopdPairs(assignment, block), solver)
    result = schedule_block(
        assignment, block, policy, lambda web: web.is_local and solver.may_move(web), False, pairs
    )
    return result, pairs


def _schedule_pairs(
    policies: Mapping[int, SchedulingPolicy], assignment: Assignment, blocks: list[Block]
) -> Assignment:
    blocks = [block for block in blocks if block.number in policies]
    assignment = _commit_orders(assignment, blocks)
    solver = _create_solver(assignment, create_bank_move_filter(assignment))
    selections = {}
    for block in (assignment.analysis.blocks[block.number] for block in blocks):
        result, selections[block] = _schedule_block(assignment, block, policies[block.number], solver)
        assignment.reorder(block, result.schedule.order, result.moves)
        solver.constrain_sources(block, InstructionClass.VALU)
    assign_banks(assignment, solver.banks, lambda web: web.is_local and solver.may_move(web))
    commuted = [item for block in selections for item in _fix_pairs(assignment, block, selections[block])]
    if not commuted:
        return assignment
    editor = assignment.edit()
    for instruction in commuted:
        commute_operands(editor, instruction)
    return editor.commit(prove=False)


def _fix_pairs(assignment: Assignment, block: Block, selection: SolvingPairSelector) -> list[Instruction]:
    """Put barriers around the selected pairs that the registers allow. Return the instructions to commute."""
    pairs, paired, commuted = selection.pairs, set(), []
    for first, second in selection.partners.items():
        registers = pairs.get_registers(first, second, assignment.register_of)
        violations, step = pairs.choose_commutation(first, second, registers)
        if not violations:
            paired.add(second)
            commuted += [] if step is None else [assignment.instructions(block)[step]]
    order = assignment.order(block)
    barriers = select_barriers(assignment.graph(block), order, paired, allows_barrier)
    assignment.reorder(block, order, barriers=barriers)
    return commuted
