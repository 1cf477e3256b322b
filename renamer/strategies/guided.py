"""A pass that needs no llc: list-schedules each block, and renames where a false dependence stalls it."""

from renamer.mir import Block
from renamer.regalloc import Assignment
from renamer.sched.scheduler import SchedulingPolicy, schedule_block
from renamer.sched.scoreboard import RegisterPolicy
from renamer.sched.vopd_fusion import predict_hazard_count, separate_possible_hazards
from renamer.strategies.coalescing import coalesce
from renamer.strategies.lru import rename_block
from renamer.strategies.pipelines import MayMove, create_move_filter
from renamer.target.instruction_classes import InstructionClass
from renamer.target.vopd import get_vopd_component

POLICIES = (SchedulingPolicy(by_deadline=True), SchedulingPolicy(registers=RegisterPolicy(swaps=False)))
_MIN_VOPD_FRACTION = 0.25
_MIN_GAIN_WITH_BARRIERS = 0.15


def rename(
    assignment: Assignment, min_frequency: float = 0.0, tuples: bool = True, cross_block: bool = True
) -> None:
    original = assignment.copy()
    locked_blocks: set[int] = set()
    may_move = create_move_filter(locked_blocks, tuples, cross_block)
    for block in assignment.hot_blocks(min_frequency):
        _spread_vopd_operands(assignment, block, may_move)
        coalesce(assignment, block, may_move)
        _remove_stalls(assignment, block, may_move)
        locked_blocks.add(block.number)
    for number in assignment.get_changed_blocks() if assignment.target.has_vopd else ():
        block = assignment.analysis.blocks[number]
        if predict_hazard_count(assignment, block) > predict_hazard_count(original, block):
            separate_possible_hazards(assignment, block)


def _spread_vopd_operands(assignment: Assignment, block: Block, may_move: MayMove) -> None:
    """llc fuses VOPD pairs before it schedules, and any false dependence then chains the pairs together."""
    instructions = assignment.instructions(block) if assignment.target.has_vopd else []
    component_count = sum(
        get_vopd_component(instruction, assignment.target) is not None for instruction in instructions
    )
    if component_count > _MIN_VOPD_FRACTION * len(instructions):
        rename_block(assignment, block, lambda web: web.is_local and may_move(web))


def _remove_stalls(assignment: Assignment, block: Block, may_move: MayMove) -> None:
    dag = assignment.graph(block)
    kinds = {timing.kind for timing in dag.timings}
    # llc moves matrix instructions across barriers, which can waste a small gain.
    min_gain = _MIN_GAIN_WITH_BARRIERS if kinds >= {InstructionClass.MATRIX, InstructionClass.CONTROL} else 0
    unrenamed = schedule_block(assignment, block, SchedulingPolicy(), lambda _: False, keep_order=True)
    threshold = unrenamed.schedule.length * (1 - min_gain)
    if max(dag.critical_path, dag.issue_bound) >= threshold:
        return
    results = []
    for policy in POLICIES:
        before = {web: assignment.register_of(web) for web in assignment.webs_in(block)}
        results.append(schedule_block(assignment, block, policy, may_move, keep_order=True))
        assignment.move_all(before)
    best = min(results, key=lambda result: (result.schedule.length, len(result.moves)))
    if best.schedule.length < threshold:
        assignment.move_all(best.moves)
