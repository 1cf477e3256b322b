"""`renamer launch` with the real clang, against the plain build of the same command."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from renamer.integration.jobs import Job, read_job_log, translate_compile_options

PRELUDE = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
#define KERNEL extern "C" __attribute__((global)) void
"""
SOURCE = """#include "prelude.h"
KERNEL dot(float *out, const float *in, int count) {
  int lane = __builtin_amdgcn_workitem_id_x(), unused;
  float sum = 0;
#pragma unroll 4
  for (int i = 0; i < count; i++) sum += in[i * 64 + lane] * in[i + lane * 7];
  out[lane] = sum;
}
"""
SPILLING_SOURCE = """#include "prelude.h"
KERNEL __attribute__((amdgpu_num_vgpr(12))) spill(volatile float *data) {
  float values[40];
  _Pragma("unroll") for (int i = 0; i < 40; i++) values[i] = data[i];
  _Pragma("unroll") for (int i = 0; i < 40; i++) data[i] = values[39 - i];
  data[__builtin_amdgcn_workitem_id_x()] = data[50] * data[51] + data[52];
}
"""
IMPROVABLE_SOURCE = """#include "prelude.h"
KERNEL forces(float *out, const float *bodies, int count) {
  int lane = __builtin_amdgcn_workitem_id_x();
  float x = out[lane], y = out[lane + 64], fx = 0, fy = 0;
#pragma unroll 4
  for (int i = 0; i < count; i++) {
    float dx = bodies[i * 128 + lane] - x, dy = bodies[i * 128 + lane + 64] - y;
    float weight = __builtin_amdgcn_rsqf(dx * dx + dy * dy);
    fx += dx * weight, fy += dy * weight;
  }
  out[lane] = fx, out[lane + 64] = fy;
}
"""
NO_ROCM = ["-nogpuinc", "-nogpulib"]
ONE_GPU = ["-O3", "--offload-arch=gfx90a:xnack+", *NO_ROCM]
TWO_GPUS = [*ONE_GPU, "--offload-arch=gfx1100"]


@pytest.fixture
def build(tmp_path, clang, cli):
    """`build(flags)` is the plain build, and `build(flags, options)` the launched one.

    Both run in the same directory, since its path is in the output. The result has the files written.
    """
    directory = tmp_path / "a directory"

    def run(flags, options=None, source=SOURCE):
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        inputs = {"prelude.h": PRELUDE, "dot.hip": source, "flags.rsp": " ".join(TWO_GPUS)}
        for name, text in inputs.items():
            (directory / name).write_text(text)
        if options is None:
            process = subprocess.run([clang, *flags], cwd=directory, capture_output=True, text=True)
        else:
            options = [*options, "--report-dir", tmp_path / "reports"]
            process = cli("launch", *options, "--", clang, *flags, cwd=directory)
        process.files = {
            path.name: path.read_bytes() for path in directory.iterdir() if path.name not in inputs
        }
        return process

    return run


def read_reports(directory, kind):
    return [path.read_bytes() for path in sorted((directory / "reports" / kind).iterdir())]


def assert_code_is_renamed(directory, plain_binary, renamed_binary, gpu_count):
    """The reports hold the very code objects that are embedded in the two binaries."""
    before, after = read_reports(directory, "hsaco/before"), read_reports(directory, "hsaco/after")
    assert len(before) == len(after) == gpu_count
    assert all(code in plain_binary and code not in renamed_binary for code in before)
    assert all(code in renamed_binary for code in after)
    for report in map(json.loads, read_reports(directory, "json")):
        assert report["is_renamed"] and report["run"]["verdict"] == "PASSED"


def read_metadata(toolchain, code_object):
    """Return the kernel metadata without the register counts."""
    argv = [toolchain.require_tool("llvm-readelf"), "--notes", "-"]
    notes = subprocess.run(argv, input=code_object, capture_output=True, check=True).stdout.decode()
    return re.sub(r"\.[asv]gpr_count:.*", "", notes[notes.index("amdhsa.kernels") :])


def test_response_file_dependency_file_and_warnings_are_as_in_the_plain_build(build, tmp_path):
    flags = ["@flags.rsp", "-g", "-Wall", "-MD", "-MF", "dot.d", '-DTEXT="$a \\"', "-c", "dot.hip"]
    plain, launched = build(flags), build(flags, ["--strategy", "lru"])
    assert "unused variable" in plain.stderr
    assert (launched.returncode, launched.stdout, launched.stderr) == (0, "", plain.stderr)
    assert launched.files.keys() == plain.files.keys()
    assert launched.files["dot.d"] == plain.files["dot.d"]
    assert_code_is_renamed(tmp_path, plain.files["dot.o"], launched.files["dot.o"], 2)


def test_code_generation_flags_reach_llc(build, tmp_path):
    flags = [*ONE_GPU, "-Os", "-ffast-math", "-ffunction-sections", "-c", "dot.hip"]
    flags += ["-mllvm", "-amdgpu-kernarg-preload-count=2", "-mllvm", "-amdgpu-snop-padding=5"]
    plain, launched = build(flags), build(flags, ["--strategy", "lru"])
    assert_code_is_renamed(tmp_path, plain.files["dot.o"], launched.files["dot.o"], 1)
    assert read_reports(tmp_path, "asm/after")[0].count(b"s_nop 4") > 20


def test_saved_temporaries_hold_the_renamed_code(build, tmp_path):
    flags = [*ONE_GPU, "-save-temps", "-c", "dot.hip"]
    plain, launched = build(flags), build(flags, ["--strategy", "lru"])
    assert launched.files.keys() == plain.files.keys()
    assert_code_is_renamed(tmp_path, plain.files["dot.o"], launched.files["dot.o"], 1)
    saved_assembly = launched.files["dot-hip-amdgcn-amd-amdhsa-gfx90a:xnack+.s"]
    assert [saved_assembly] == read_reports(tmp_path, "asm/after") != read_reports(tmp_path, "asm/before")


@pytest.mark.parametrize("mode", ["-fgpu-rdc", "--offload-new-driver"])
def test_code_generated_at_link_time_is_renamed(build, tmp_path, mode):
    flags = [*ONE_GPU, mode, "-fPIC", "-shared", "-no-hip-rt", "dot.hip", "-o", "dot.so"]
    plain, launched = build(flags), build(flags, ["--strategy", "lru"])
    assert (launched.returncode, launched.stderr) == (0, plain.stderr)
    assert_code_is_renamed(tmp_path, plain.files["dot.so"], launched.files["dot.so"], 1)


def test_spill_counts_survive_the_resume(build, tmp_path, toolchain):
    build([*ONE_GPU, "-c", "dot.hip"], ["--strategy", "lru"], SPILLING_SOURCE)
    (before,), (after,) = read_reports(tmp_path, "hsaco/before"), read_reports(tmp_path, "hsaco/after")
    assert before != after
    assert re.search(r"vgpr_spill_count: +[1-9]", read_metadata(toolchain, before))
    assert read_metadata(toolchain, after) == read_metadata(toolchain, before)


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["-O0", "-c"], "compiled at -O0"),
        (["-fgpu-rdc", "-c"], "bitcode until it is linked"),
        (["--cuda-device-only", "-S"], "does not link a code object"),
        (["-g", "-gsplit-dwarf", "-c"], "does not reproduce the plain build"),
    ],
)
def test_unsupported_compile_is_unchanged_with_one_line(build, flags, reason):
    flags = [*ONE_GPU, *flags, "dot.hip"]
    plain, launched = build(flags), build(flags, ["--strategy", "lru"])
    assert (launched.returncode, launched.files) == (0, plain.files)
    assert re.fullmatch(rf"renamer: dot\.hip.*: unchanged: .*{reason}.*\n", launched.stderr)


def test_llc_of_another_version_is_refused(build, older_toolchain):
    flags = [*ONE_GPU, "-c", "dot.hip"]
    launched = build(flags, ["--llc", older_toolchain.llc])
    assert "the compiler is LLVM 22" in launched.stderr
    assert launched.files == build(flags).files


def test_failed_check_keeps_the_plain_code(build, tmp_path):
    plugin = tmp_path / "broken.py"
    plugin.write_text(
        "def rename(assignment):\n    print('from the pass')\n    raise ValueError('bad index')\n"
    )
    flags = [*ONE_GPU, "-c", "dot.hip"]
    launched = build(flags, ["--strategy", plugin])
    assert (launched.returncode, launched.stdout, launched.files) == (0, "", build(flags).files)
    assert re.fullmatch(r"from the pass\nrenamer: .*unchanged: .*bad index.*\n", launched.stderr)


def test_compile_error_is_as_in_the_plain_build(build):
    flags, source = [*ONE_GPU, "-c", "dot.hip"], SOURCE + "syntax error"
    plain, launched = build(flags, None, source), build(flags, [], source)
    assert (launched.returncode, launched.stderr, launched.files) == (1, plain.stderr, {})


def test_host_link_with_lld_is_untouched(build):
    flags = ["-x", "c++", "-fuse-ld=lld", "-shared", "-nostdlib", "prelude.h", "-o", "host.so"]
    launched = build(flags, [])
    assert (launched.returncode, launched.stderr, launched.files) == (0, "", build(flags).files)


def test_other_command_keeps_its_arguments_input_and_status(cli):
    code = "import sys; print(sys.argv[1:], input()); sys.exit(7)"
    process = cli("launch", sys.executable, "-c", code, "--", "--verbose", "-h", input=b"text\n")
    assert (process.returncode, process.stdout, process.stderr) == (7, "['--', '--verbose', '-h'] text\n", "")


@pytest.mark.parametrize(
    "arguments, message",
    [([], "no command"), (["--strategy", "typo", "true"], "no strategy"), (["absent"], "no such program")],
)
def test_bad_usage_stops_the_build(cli, arguments, message):
    process = cli("launch", *arguments)
    assert process.returncode == 2 and message in process.stderr


def test_job_log_is_unquoted(tmp_path):
    (tmp_path / "log").write_text('[Logging clang options]\n "cc" "a b" "\\"\\$x\\\\" "1\n2"\n')
    assert read_job_log(tmp_path / "log") == [Job(("cc", "a b", '"$x\\', "1\n2"))]


def test_compile_options_are_translated():
    command = "cc -cc1 -Oz -target-cpu gfx90a -target-feature -xnack -mllvm -x=1 -faddrsig"
    options = translate_compile_options(Job(tuple(command.split())))
    assert (options.target_id, options.llc_flags) == ("gfx90a:xnack-", ("-O2", "-addrsig", "-x=1"))


def test_two_gpu_library_under_cmake(tmp_path, clang, cmake, toolchain):
    # CMake requires a ROCm root with this package file. The kernel needs nothing from it.
    package = tmp_path / "rocm/lib/cmake/hip-lang/hip-lang-config.cmake"
    package.parent.mkdir(parents=True)
    package.touch()
    (tmp_path / "prelude.h").write_text(PRELUDE)
    (tmp_path / "dot.hip").write_text(IMPROVABLE_SOURCE)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(dot HIP)\nadd_library(dot SHARED dot.hip)\n"
    )
    definitions = {
        "BUILD_TYPE": "Release",
        "HIP_COMPILER": clang,
        "HIP_COMPILER_FORCED": "ON",
        "HIP_COMPILER_ROCM_ROOT": tmp_path / "rocm",
        "HIP_ARCHITECTURES": "gfx1100;gfx1201",
        "HIP_FLAGS": " ".join([*NO_ROCM, "-no-hip-rt"]),
    }

    def build_library(*options):
        launcher = [sys.executable, "-m", "renamer", "launch", *options] if options else []
        definitions["HIP_COMPILER_LAUNCHER"] = ";".join(launcher)
        flags = [f"-DCMAKE_{name}={value}" for name, value in definitions.items()]
        subprocess.run([cmake, "-S", tmp_path, "-B", tmp_path / "build", *flags], check=True)
        subprocess.run([cmake, "--build", tmp_path / "build", "--clean-first"], check=True)
        return (tmp_path / "build/libdot.so").read_bytes()

    plain = build_library()
    assert build_library("--strategy", "none") == plain
    renamed = build_library(f"--report-dir={tmp_path}/reports")
    assert_code_is_renamed(tmp_path, plain, renamed, 2)
    sides = (read_reports(tmp_path, f"hsaco/{side}") for side in ("before", "after"))
    for before, after in zip(*sides, strict=True):
        assert read_metadata(toolchain, after) == read_metadata(toolchain, before)
