"""`CandidateSelector`, with the costs of llc's code."""

from dataclasses import replace

import pytest

import renamer
from renamer.search.selector import CandidateSelector, compute_run_budget
from tests.helpers.kernels import build_assignment, kernel

BLOCK = """
    bb.{number}:
      liveins: v0, $sgpr4_sgpr5, $sgpr6
      v1 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, v0, 0, 0 :: (load (s32), addrspace 1)
      DS_WRITE_B32_gfx9 v0, v1, 0, 0 :: (store (s32), addrspace 3)
      v1 = GLOBAL_LOAD_DWORD_SADDR $sgpr4_sgpr5, v0, 256, 0 :: (load (s32), addrspace 1)
      DS_WRITE_B32_gfx9 v0, v1, 4, 0 :: (store (s32), addrspace 3)
      S_CMP_EQ_U32 $sgpr6, 0, implicit-def $scc
      S_CBRANCH_SCC1 %bb.{number}, implicit $scc
"""
TWO_LOOPS = (
    "bb.0:\n liveins: v0, $sgpr4_sgpr5, $sgpr6"
    + BLOCK.format(number=1)
    + BLOCK.format(number=2)
    + "bb.3:\n S_ENDPGM 0"
)
# Webs 1 and 2 are the loads of bb.1, and webs 3 and 4 those of bb.2. All are in v1.
IMPROVE_FIRST, IMPROVE_SECOND, NEUTRAL = {2: 2}, {4: 2}, {1: 3, 2: 3}


def select(*candidates, run_count=10, issue_growth=1.0, accept_ties=False):
    """The selector after it has evaluated `candidates`, which map web numbers to registers."""
    selectors = []

    def search(assignment):
        selector = CandidateSelector(assignment, (yield assignment), run_count, issue_growth)
        selectors.append(selector)
        for registers in candidates:
            candidate = assignment.reset(replace(assignment.budget, vgprs=256))
            candidate.move_all({assignment.webs[number]: register for number, register in registers.items()})
            yield from selector.evaluate_candidate(candidate, accept_ties)
        yield from selector.confirm_merged_best(accept_ties)

    source = kernel(TWO_LOOPS, attributes='"amdgpu-flat-work-group-size"="1,64" "amdgpu-agpr-alloc"="0"')
    result = renamer.run(source.encode(), search, run_pass=None)
    assert result.verdict is renamer.Verdict.PASSED, result.outcomes
    return selectors[0]


def get_moves(selector):
    return {web.number: register for web, register in selector.best.moves}


def test_the_best_blocks_of_two_candidates_are_merged_and_confirmed(toolchain):
    selector = select(IMPROVE_FIRST, IMPROVE_SECOND)
    assert (get_moves(selector), selector.remaining_runs) == (IMPROVE_FIRST | IMPROVE_SECOND, 7)
    assert selector.best_cost.latency < 0.7 * selector.baseline.latency and selector.gain > 0.3


@pytest.mark.parametrize("accept_ties", [False, True])
def test_a_tie_is_accepted_only_on_request(toolchain, accept_ties):
    assert get_moves(select(NEUTRAL, accept_ties=accept_ties)) == (NEUTRAL if accept_ties else {})


def test_an_unchanged_candidate_uses_no_run(toolchain):
    assert select({}).remaining_runs == 10


def test_the_run_budget_is_never_exceeded(toolchain):
    selector = select(IMPROVE_FIRST, IMPROVE_SECOND, run_count=1)
    assert (get_moves(selector), selector.remaining_runs) == (IMPROVE_FIRST, 0)


def test_a_candidate_that_lowers_occupancy_is_rejected(toolchain):
    assert get_moves(select({2: 200})) == {}


def test_a_candidate_over_the_issue_limit_is_rejected_but_counts_as_gain(toolchain):
    selector = select(IMPROVE_FIRST, issue_growth=-0.5)
    assert get_moves(selector) == {} and selector.gain > 0.1


def test_a_large_function_gets_fewer_runs():
    small, large = (build_assignment("bb.0:\n" + "S_NOP 0\n" * count) for count in (10, 7998))
    assert [compute_run_budget(assignment, 48) for assignment in (small, large)] == [48, 24]
    assert compute_run_budget(large, 2) == 2


def test_prefetched_candidates_are_merged_as_if_scored_one_by_one(toolchain):
    requests = []

    def select_best(assignment):
        selector = CandidateSelector(assignment, (yield assignment), 10, 1.0)
        candidates = [assignment.copy() for _ in range(4)]
        for candidate, registers in zip(
            candidates, [IMPROVE_FIRST, IMPROVE_SECOND, IMPROVE_FIRST, {}], strict=True
        ):
            candidate.move_all({assignment.webs[number]: register for number, register in registers.items()})
        prefetch = selector.prefetch_costs(candidates)
        requests.append(next(prefetch))
        with pytest.raises(StopIteration):
            prefetch.send((yield requests[0]))
        assert [request for item in candidates for request in selector.evaluate_candidate(item)] == []
        yield from selector.confirm_merged_best()
        return selector.best

    result = renamer.run(kernel(TWO_LOOPS).encode(), select_best, run_pass=None)
    assert (result.verdict, len(requests[0])) == (renamer.Verdict.PASSED, 2)
    assert {
        web.number: register for web, register in result.functions[0].moves
    } == IMPROVE_FIRST | IMPROVE_SECOND
