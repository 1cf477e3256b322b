"""The list scheduler, with unlimited registers and with the scoreboard."""

import pytest

import renamer
from renamer.analysis.list_scheduler import ListScheduler
from renamer.sched.scheduler import SchedulingPolicy, schedule_block
from tests.helpers.kernels import build_assignment

TWO_LOADS = """
    bb.0:
      liveins: v0, $sgpr4_sgpr5
      v1 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, v0, 0, 0 :: (load (s32), addrspace 1)
      DS_WRITE_B32_gfx9 v0, v1, 0, 0 :: (store (s32), addrspace 3)
      {between}
      v1 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, v0, 4, 0 :: (load (s32), addrspace 1)
      DS_WRITE_B32_gfx9 v0, v1, 4, 0 :: (store (s32), addrspace 3)
      S_ENDPGM 0
"""


def create_block(between=""):
    assignment = build_assignment(TWO_LOADS.format(between=between))
    return assignment, assignment.function.blocks[0]


def test_with_unlimited_registers_independent_loads_overlap():
    assignment, block = create_block()
    dag = assignment.graph(block)
    schedule = ListScheduler(dag).run()
    assert schedule.order == [0, 2, 1, 3, 4]
    assert dag.critical_path <= schedule.length < 0.6 * dag.simulate(range(5)).length


def test_a_window_of_one_keeps_the_input_order():
    assignment, block = create_block()
    assert ListScheduler(assignment.graph(block), window=1).run().order == list(range(5))


def test_nothing_crosses_a_region_boundary():
    assignment, block = create_block("SCHED_BARRIER 0")
    result = schedule_block(assignment, block, SchedulingPolicy(), lambda _: True, keep_order=False)
    assert result.schedule.order == list(range(6))


def test_without_renaming_a_false_dependence_orders_the_loads():
    assignment, block = create_block()
    result = schedule_block(assignment, block, SchedulingPolicy(), lambda _: False, keep_order=False)
    assert (result.schedule.order, result.moves) == (list(range(5)), {})


@pytest.mark.parametrize("keep_order", [False, True])
def test_one_rename_reaches_the_ideal_order(keep_order):
    assignment, block = create_block()
    result = schedule_block(assignment, block, SchedulingPolicy(), lambda _: True, keep_order)
    assert (result.schedule.order, len(result.moves)) == ([0, 2, 1, 3, 4], 1)
    assert dict(assignment.moves) == (result.moves if keep_order else {})


@pytest.mark.parametrize("by_deadline", [False, True])
def test_a_randomized_schedule_is_deterministic_and_legal(samples, by_deadline):
    assignment = renamer.run(samples / "mt_lds.gfx1030.mir", "none", use_llc=False).functions[0].assignment
    block = assignment.hot_blocks()[0]
    policy = SchedulingPolicy(by_deadline=by_deadline, eager=True, jitter=300, seed=1)
    first, second = (schedule_block(assignment, block, policy, lambda web: web.is_local, False) for _ in "12")
    assert first == second and first.moves
    assignment.reorder(block, first.schedule.order, first.moves)  # raises IllegalMove if it is illegal
    assert assignment.reordered_blocks == {block.number}


def test_registers_that_only_a_new_order_allows_are_refused():
    assignment = build_assignment(
        """
    bb.0:
      liveins: v0, $sgpr4_sgpr5
      v1 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, v0, 0, 0 :: (load (s32), addrspace 1)
      v2 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, v0, 4, 0 :: (load (s32), addrspace 1)
      DS_WRITE_B32_gfx9 v0, v2, 0, 0 :: (store (s32), addrspace 3)
      DS_WRITE_B32_gfx9 v0, v1, 0, 0 :: (store (s32), addrspace 3)
      S_ENDPGM 0
    """
    )
    block = assignment.function.blocks[0]
    assignment.reorder(block, [1, 2, 0, 3, 4], {assignment.webs[2]: 1})
    with pytest.raises(renamer.IllegalMove, match=r"cannot schedule bb\.0: it has been reordered"):
        schedule_block(assignment, block, SchedulingPolicy(), lambda _: False, keep_order=False)
