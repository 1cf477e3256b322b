"""Several candidates of one function are scored in one llc run, each as it would be alone."""

import pytest

import renamer
from renamer import Verdict
from renamer.driver.cost_memo import OutputSlicer
from renamer.driver.evaluator import Evaluator
from renamer.llvm import Llc
from renamer.strategies import density, lru
from renamer.target.timing import load_timing
from tests.driver.test_batches import KERNELS, MODULE
from tests.helpers.call_graphs import build_module


@pytest.fixture
def llc_runs(monkeypatch):
    """The flags of each llc run, cached or not."""
    runs, run = [], Llc.run

    def record_run(self, language, source, flags):
        runs.append(flags)
        return run(self, language, source, flags)

    monkeypatch.setattr(Llc, "run", record_run)
    return runs


def create_candidates(assignment):
    candidates = [assignment.copy() for _ in range(3)]
    lru.rename(candidates[0])
    density.rename(candidates[2])
    return candidates


def score_both_ways(source, llc_runs, **options):
    """By function: the costs from one list, the costs one by one, and the llc runs for the list."""
    scores = {}

    def search(assignment):
        candidates, start = create_candidates(assignment), len(llc_runs)
        together = yield candidates
        run_count, alone = len(llc_runs) - start, []
        for candidate in candidates:
            alone.append((yield candidate))
        scores[assignment.function.name] = together, alone, run_count

    result = renamer.run(source, search, run_pass=None, **options)
    assert (result.verdict, [note for note in result.notes if "failed" in note]) == (Verdict.PASSED, [])
    return scores


def test_list_of_candidates_takes_one_run(samples, toolchain, llc_runs):
    ((together, alone, run_count),) = score_both_ways(samples / "mfma_loop.gfx942.mir", llc_runs).values()
    assert (together, run_count) == (alone, 1)
    assert together[0].latency < together[1].latency


@pytest.mark.parametrize("names", [("first", "second"), ('"with space"', "clone0_")])
def test_clones_keep_lds_fence_scopes_and_comdats(toolchain, llc_runs, names):
    ir = build_module(*KERNELS, "$second = comdat any").replace("i32 %index) {", "i32 %index) comdat {")
    ir += "\n$first = comdat any\n"
    for old, new in zip(("first", "second"), names, strict=True):
        ir = ir.replace(f"@{old}(", f"@{new}(").replace(f"${old} =", f"${new} =")
    scores = score_both_ways(ir.encode(), llc_runs, mcpu="gfx90a")
    assert [together == alone for together, alone, _ in scores.values()] == [True, True]
    assert {run_count for _, _, run_count in scores.values()} == {1}
    assert sorted(together[2].resources.lds for together, _, _ in scores.values()) == [256, 32768]


def test_callers_and_callees_are_scored_without_clones(toolchain, llc_runs):
    scores = score_both_ways(MODULE.encode(), llc_runs, mcpu="gfx90a")
    assert scores["caller"][0] == scores["caller"][1] and scores["plain"][0] == scores["plain"][1]


def test_list_without_llc_gets_no_costs(samples):
    costs = []

    def search(assignment):
        costs.extend((yield create_candidates(assignment)))

    renamer.run(samples / "mt_lds.gfx942.mir", search, use_llc=False)
    assert costs == [None] * 3


def test_default_search_of_a_kernel_with_no_gain_needs_few_runs(toolchain, llc_runs):
    """The stop, the baseline, one for all candidates, the direct compile and -run-pass."""
    result = renamer.run(build_module(KERNELS[0]).encode(), mcpu="gfx90a")
    assert (result.verdict, result.values_moved) == (Verdict.PASSED, 0)
    assert len(llc_runs) <= 5


def test_sliced_baseline_has_the_cost_of_the_whole_module(toolchain):
    loaded = renamer.load(MODULE.encode(), mcpu="gfx90a")
    whole = Evaluator(loaded, loaded.llc, load_timing())
    outputs = OutputSlicer(whole.baseline_output)
    sliced = renamer.load(whole.slicer.extract(["second"]), mcpu="gfx90a")
    evaluator = Evaluator(
        sliced, loaded.llc, load_timing(), is_slice=True, sliced_baseline=outputs.extract(["second"])
    )
    assert evaluator.baseline.functions == {"second": whole.baseline.functions["second"]}
    assert outputs.extract(["leaf"]) is None


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_entry_function_without_ir_gets_no_callee_saved_register(toolchain, mcpu):
    """llc crashes in prologue insertion if such a function writes v40."""
    store = """
    renamable $vgpr2 = V_MOV_B32_e32 1, implicit $exec
    GLOBAL_STORE_DWORD $vgpr0_vgpr1, killed renamable $vgpr2, 0, 0, implicit $exec"""
    mir = f"""---
name: kernel
tracksRegLiveness: true
machineFunctionInfo:
  isEntryFunction: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1{store * 64}
    S_ENDPGM 0
...
"""
    result = renamer.run(mir.encode(), "density", mcpu=mcpu)
    assert result.verdict is Verdict.PASSED
    registers = {register for _, register in result.functions[0].moves}
    assert {39, 48} <= registers and registers.isdisjoint(range(40, 48))
