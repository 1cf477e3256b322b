"""A module gives the same result in slices and batches, with any number of workers."""

import re
import subprocess
import sys

import pytest

import renamer
from renamer import Verdict
from renamer.driver import batches, effort
from renamer.driver.cost_memo import normalize_function
from renamer.driver.slicing import ModuleSlicer, strip_debug_info
from renamer.driver.splicing import split_functions
from renamer.llvm import Llc
from renamer.report.run import build_run_json, format_run_text
from tests.helpers.call_graphs import LEAF, build_function, build_kernel, build_module


def build_lds_kernel(name, scope, size):
    """Each kernel has its own LDS, fence scope and metadata node."""
    return f"""
@{name}.tile = internal addrspace(3) global [{size} x i32] poison
define amdgpu_kernel void @{name}(ptr addrspace(1) %data, i32 %index) {{
  %slot = getelementptr i32, ptr addrspace(3) @{name}.tile, i32 %index
  %vector = load volatile <4 x i32>, ptr addrspace(1) %data, !range !{size}
  store volatile <4 x i32> %vector, ptr addrspace(3) %slot
  fence syncscope("{scope}") release
  %value = load volatile i32, ptr addrspace(3) @{name}.tile
  store volatile i32 %value, ptr addrspace(1) %data
  ret void
}}
!{size} = !{{i32 0, i32 {size}}}
"""


KERNELS = [build_lds_kernel("first", "workgroup", 64), build_lds_kernel("second", "agent", 8192)]
CALLS = [build_kernel("caller", "@leaf", live=4), LEAF]
MODULE = build_module(*KERNELS, *CALLS, build_kernel("plain", live=12), build_function("unused", kind=""))


@pytest.fixture(scope="module")
def loaded(older_toolchain):
    return renamer.load(MODULE.encode(), mcpu="gfx90a", llc=older_toolchain.llc)


@pytest.fixture(scope="module")
def template_instances(samples, toolchain):
    """Three copies of a kernel that `search` and llc's other schedules improve."""
    ir = (samples / "ir" / "mfma_loop.gfx942.ll").read_text()
    definition = re.search(r"^define (?s:.*?)^}\n", ir, re.MULTILINE)[0]
    copies = [definition.replace("@mfma_loop", f"@instance{index}") for index in range(2)]
    return renamer.load(ir.replace(definition, "".join([*KERNELS, definition, *copies])).encode())


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_INSTRUCTIONS", 1)


def resume_functions(llc, module):
    return {
        name: normalize_function(text) for name, text in split_functions(llc.resume(str(module)).text).items()
    }


def test_slices_resume_to_the_code_of_the_whole_module(loaded):
    slicer, expected = ModuleSlicer(loaded.module), resume_functions(loaded.llc, loaded.module)
    for names in (["first"], ["second"], ["caller", "leaf"], ["plain"], ["unused"]):
        sliced = slicer.extract(names[:1])
        assert resume_functions(loaded.llc, sliced) == {name: expected[name] for name in names}


def test_stripped_function_resumes_to_the_same_instructions(samples, toolchain):
    loaded = renamer.load(samples / "debug_info.gfx942.mir")
    stripped = strip_debug_info(ModuleSlicer(loaded.module).extract(loaded.targets))
    assert not re.search("DBG_|!DI|debug-location", str(stripped))
    # Debug instructions affect llc's post-RA schedule.
    actual, expected = (
        resume_functions(loaded.llc, item)["debug_info"] for item in (stripped, loaded.module)
    )
    assert sorted(actual.splitlines()) == sorted(expected.splitlines())


@pytest.mark.parametrize("strategy", ["search:effort=4", "lru,reschedule:effort=2"])
def test_batches_give_the_result_of_the_whole_module(template_instances, strategy, monkeypatch):
    expected = renamer.run(template_instances, strategy)
    assert (expected.verdict, expected.values_moved > 0) == (Verdict.PASSED, True)
    monkeypatch.setattr(batches, "BATCH_INSTRUCTIONS", 1)
    steps = []
    for jobs in (1, 2):
        steps.clear()
        result = renamer.run(
            template_instances, strategy, jobs=jobs, progress=lambda *step: steps.append(step)
        )
        assert steps == [(done, 6) for done in range(6)]
        assert result.output == expected.output
        document, expected_document = build_run_json(result), build_run_json(expected)
        # In batches, -run-pass gets only the changed functions.
        changed = [
            new
            for new, old in zip(result.module.functions, template_instances.module.functions, strict=True)
            if str(new) != str(old)
        ]
        count = sum(len(list(function.instructions())) for function in changed)
        check = expected_document["checks"][-1]
        check["detail"] = re.sub(r"verified [\d,]+", f"verified {count:,}", check["detail"])
        assert document == expected_document
        assert str(result.functions[-1].assignment.apply()) == str(result.module.functions[-1])


def test_batches_keep_callers_with_callees(loaded, monkeypatch):
    expected = renamer.run(loaded, "lru", emit="asm").output
    monkeypatch.setattr(batches, "BATCH_INSTRUCTIONS", 1)
    assert renamer.run(loaded, "lru", emit="asm", jobs=1).output == expected


def test_one_function_is_searched_in_a_slice(template_instances, small_batches, monkeypatch):
    function_counts, run_llc = [], Llc.run

    def record_run(llc, language, source, flags):
        function_counts.append(source.count("define protected amdgpu_kernel") + source.count("define amdgpu"))
        return run_llc(llc, language, source, flags)

    monkeypatch.setattr(Llc, "run", record_run)
    result = renamer.run(template_instances, "optimize:effort=16", function="instance1", validate=True)
    assert result.verdict is Verdict.PASSED
    assert any(note.startswith("instance1 starts from llc's code under") for note in result.notes)
    # The baseline, the direct compile and the result are of the whole module.
    assert [count for count in function_counts if count != 1] == [5, 5, 5]


def test_one_function_of_mir_is_all_that_llc_sees(template_instances, monkeypatch):
    mir = str(template_instances.module).encode()
    expected = renamer.run(mir, "lru", function="instance1")
    monkeypatch.setattr(batches, "BATCH_INSTRUCTIONS", 1)
    result = renamer.run(mir, "lru", function="instance1")
    assert (result.output, result.speedup) == (expected.output, expected.speedup)
    assert list(split_functions(result.after.assembly)) == ["instance1"]


def test_workers_start_from_a_script_without_a_main_guard(template_instances, tmp_path):
    (tmp_path / "module.mir").write_text(str(template_instances.module))
    (tmp_path / "script.py").write_text(
        "import renamer, renamer.driver.batches as batches\n"
        "batches.BATCH_INSTRUCTIONS = 1\n"
        "print(renamer.run('module.mir', 'lru', jobs=2, use_llc=False).values_moved)\n"
    )
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], cwd=tmp_path, text=True)
    assert int(output) == renamer.run(template_instances, "lru", use_llc=False).values_moved


def test_report_opens_with_totals_and_the_top_functions(template_instances):
    result = renamer.run(template_instances, "search:effort=4")
    lines = format_run_text(result).splitlines()
    assert re.fullmatch(rf"5 functions, \d changed: {result.values_moved} values moved", lines[1])
    assert [line.split()[0] for line in lines[3:7]] == ["function", "mfma_loop", "instance0", "instance1"]
    assert [format_run_text(result, top).count("budget:") for top in (None, 2, 5)] == [0, 2, 5]


def test_strategy_that_never_returns_times_out(samples):
    def loop_forever(assignment):
        while True:
            try:
                assignment.copy()
            except Exception:
                continue

    result = renamer.run(samples / "stream.gfx90a.mir", loop_forever, use_llc=False, timeout=0.1)
    assert (result.verdict, result.output) == (Verdict.FAILED, None)
    assert "did not finish in 0.1 s" in result.outcomes[0].detail


def test_timeout_stops_a_batch(template_instances, small_batches):
    result = renamer.run(template_instances, "search", jobs=2, timeout=0.001)
    assert (result.verdict, result.output) == (Verdict.FAILED, None)


@pytest.mark.parametrize("emit", ["asm", "obj", "hsaco"])
def test_spill_counts_are_those_of_the_direct_compile(toolchain, emit):
    clobbers = ",".join(f"~{{s{index}}}" for index in range(100))
    ir = build_module(f"""define amdgpu_kernel void @k() {{
  %value = call <4 x i32> asm sideeffect "", "=s"()
  call void asm sideeffect "", "{clobbers}"()
  call void asm sideeffect "", "s"(<4 x i32> %value)
  ret void
}}""")
    loaded = renamer.load(ir.encode(), mcpu="gfx90a")
    pattern = rb"\.sgpr_spill_count(?s:: +\d+|.[^.]*?(?=.\.))"
    expected = re.findall(pattern, loaded.llc.compile(loaded.ir, emit).data)
    assert re.findall(pattern, loaded.llc.resume(str(loaded.module), emit).data) != expected
    assert re.findall(pattern, renamer.run(loaded, "none", emit=emit).output) == expected


def test_large_module_skips_functions_with_nothing_to_gain(template_instances, small_batches, monkeypatch):
    monkeypatch.setattr(effort, "LARGE_MODULE_INSTRUCTIONS", 1)
    monkeypatch.setattr(effort, "_MAX_EFFORT", 4)
    monkeypatch.setattr(effort, "MIN_GAIN", 0.02)
    result = renamer.run(template_instances, jobs=1)
    assert any("2 functions with under 2.0% are skipped" in note for note in result.notes)
    assert [function.speedup > 1 for function in result.functions] == [False, False, True, True, True]

    explicit = renamer.run(template_instances, "search:effort=4", jobs=1)
    assert not any("skipped" in note for note in explicit.notes)


def test_search_with_debug_information_is_never_slower(samples, toolchain):
    (function,) = renamer.run(samples / "debug_info.gfx942.mir", "search:effort=8").functions
    assert min(function.speedup, function.throughput_speedup) >= 1
