"""Time every command against llc, in the same run, and show how time and memory grow.

    python bench/speed.py [PATH...] [--llc PATH] [--repeat N] [--scale N]
                          [--only large,small,search,optimize,compare,scaling]

A path is a file or directory of IR or MIR, by default mir_samples/ir. A ratio is of CPU time, children
included, for the best of the repeats; compare and scaling are timed once. Every timed process is
new and, except for compare, starts with an empty cache. The exit status is 1 if a ratio is over its limit.
"""

import argparse
import filecmp
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from speed_inputs import SHAPES, write_module

from renamer.llvm import DEFAULT_TRIPLE, RESUME_PASS, find_toolchains

ROOT = Path(__file__).parent.parent
RENAMER = (sys.executable, "-m", "renamer")
DENSITY = ("run", "--strategy=density", "--no-llc")
MIN_LARGE_INSTRUCTION_COUNT = 15_000
MIN_MODULE_INSTRUCTION_COUNT = 100_000
WRITE_MIR = """
import sys, renamer
loaded = renamer.load(sys.argv[1], llc=sys.argv[3])
open(sys.argv[2], "w").write(str(loaded.module))
print(loaded.mcpu, sum(len(list(function.instructions())) for function in loaded.module.functions))
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: int


class Row(NamedTuple):
    label: str
    usage: Usage
    reference_seconds: float
    max_ratio: float = float("inf")
    max_megabytes: float = float("inf")

    @property
    def ratio(self) -> float:
        return self.usage.seconds / self.reference_seconds

    @property
    def is_over_limit(self) -> bool:
        return self.ratio > self.max_ratio or self.usage.megabytes > self.max_megabytes

    def __str__(self) -> str:
        limits = {f"{self.max_ratio:g}x": self.max_ratio, f"{self.max_megabytes:g} MB": self.max_megabytes}
        limit_text = ", ".join(text for text, limit in limits.items() if limit < float("inf"))
        return (
            f"  {self.label:44} {self.usage.seconds:7.2f} s / {self.reference_seconds:6.3f} s"
            f" = {self.ratio:6.2f}x {self.usage.megabytes:5} MB"
            f"  {limit_text and ('OVER ' if self.is_over_limit else 'within ') + limit_text}"
        )


class Kernel(NamedTuple):
    instruction_count: int
    source: Path
    mir: Path
    mcpu: str

    def __str__(self) -> str:
        return f"{self.source.name}, {self.instruction_count:,} instructions"


@dataclass
class Bench:
    llc: Path
    directory: Path
    repeat_count: int
    scale: int
    keeps_cache: bool = False

    def time_process(self, *argv: object, statuses: Sequence[int] = (0,)) -> Usage:
        environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "",  # an installed package has bytecode
            "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX") or str(self.directory / "bytecode"),
            "RENAMER_LLC": str(self.llc),
            "RENAMER_CACHE_DIR": str(self.directory / "cache"),
            "RENAMER_NO_CACHE": "0",
        }
        arguments, log_path, usages = list(map(str, argv)), self.directory / "log", []
        for _ in range(self.repeat_count):
            if not self.keeps_cache:
                shutil.rmtree(environment["RENAMER_CACHE_DIR"], ignore_errors=True)
            with log_path.open("wb") as log:
                child = subprocess.Popen(arguments, stdout=log, stderr=log, env=environment)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode not in statuses:
                sys.exit(f"{' '.join(arguments)} failed:\n{log_path.read_text(errors='replace')[-2000:]}")
            megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
            usages.append(Usage(usage.ru_utime + usage.ru_stime, megabytes))
        return min(usages)

    def time_once(self, *arguments: object) -> Usage:
        return replace(self, repeat_count=1).time_process(*RENAMER, *arguments)

    def time_llc(self, kernel: Kernel, path: Path, *flags: str) -> float:
        """Without `flags`, IR is compiled and MIR is resumed."""
        flags = flags or (f"-start-before={RESUME_PASS}",) * (path.suffix == ".mir")
        target = [f"-mcpu={kernel.mcpu}", f"-mtriple={DEFAULT_TRIPLE}"]
        return self.time_process(self.llc, "-O3", *target, *flags, path, "-o", os.devnull).seconds

    def prepare_kernel(self, source: Path, index: int) -> Kernel:
        """In a child, since a process's peak memory starts from that of its parent."""
        mir = self.directory / f"{index}.mir"
        output = subprocess.check_output([sys.executable, "-c", WRITE_MIR, source, mir, self.llc], text=True)
        mcpu, instruction_count = output.split()
        return Kernel(int(instruction_count), source, mir, mcpu)


def write_crashing_plugin(bench: Bench) -> Path:
    plugin = bench.directory / "crashing.py"
    plugin.write_text("def rename(assignment):\n    assignment.webs[0].no_such_field\n")
    return plugin


def time_large(bench: Bench, kernels: list[Kernel]) -> Iterator[Row | str]:
    renamed = bench.directory / "renamed.mir"
    for kernel in kernels:
        if kernel.instruction_count >= MIN_LARGE_INSTRUCTION_COUNT:
            yield f"{kernel}, against llc -run-pass=none"
            llc = bench.time_llc(kernel, kernel.mir, "-run-pass=none")
            usage = bench.time_process(*RENAMER, *DENSITY, kernel.mir, "-o", renamed)
            yield Row(" ".join(DENSITY), usage, llc, 5, 300)
            yield Row("check", bench.time_process(*RENAMER, "check", kernel.mir, renamed), llc)


def time_small(bench: Bench, kernels: list[Kernel]) -> Iterator[Row | str]:
    kernel = kernels[len(kernels) // 2]
    yield f"{kernel}, against one llc resume"
    llc, mir, renamed = bench.time_llc(kernel, kernel.mir), kernel.mir, bench.directory / "renamed.mir"
    for command, arguments in {
        "--help": [],
        "run --strategy=density": [mir, "-o", renamed],
        "check": [mir, renamed],
        "validate": [mir, renamed],
        "analyze": [mir],
        "diff": [mir, renamed],
        "port --to=gfx1201": [mir],
        "reduce --when=crashes": [mir, "--strategy", write_crashing_plugin(bench), "-o", renamed],
    }.items():
        statuses = (0, 1, 3) if command.startswith("port") else (0,)  # the kernel may not fit that GPU
        yield Row(command, bench.time_process(*RENAMER, *command.split(), *arguments, statuses=statuses), llc)


def time_search(bench: Bench, kernels: list[Kernel]) -> Iterator[Row | str]:
    return time_strategy(bench, kernels, "search", 15)


def time_optimize(bench: Bench, kernels: list[Kernel]) -> Iterator[Row | str]:
    return time_strategy(bench, kernels, "optimize", 60)


def time_strategy(
    bench: Bench, kernels: list[Kernel], strategy: str, max_ratio: float
) -> Iterator[Row | str]:
    """The limit is for the median. A large module has its own, which applies to `search` alone."""
    yield f"run --strategy {strategy} on {len(kernels)} inputs, against llc -O3 on the same file"
    rows = []
    for kernel in kernels:
        usage = bench.time_process(*RENAMER, "run", "--strategy", strategy, kernel.source, "-o", os.devnull)
        rows.append(Row(kernel.source.name[:36], usage, bench.time_llc(kernel, kernel.source)))
        if strategy == "search" and kernel.instruction_count >= MIN_MODULE_INSTRUCTION_COUNT:
            yield rows[-1]._replace(max_ratio=10, max_megabytes=500)
    rows.sort(key=lambda row: row.ratio)
    median = rows[len(rows) // 2]
    yield median._replace(label=f"median: {median.label}", max_ratio=max_ratio)
    yield rows[-1]._replace(label=f"worst: {rows[-1].label}")


def time_compare(bench: Bench, kernels: list[Kernel]) -> Iterator[Row | str]:
    yield f"compare on {len(kernels)} kernels, against llc -O3 on each"
    llc = sum(bench.time_llc(kernel, kernel.source) for kernel in kernels)
    bench = replace(bench, repeat_count=1, keeps_cache=True)
    command = ("compare", *(kernel.source for kernel in kernels), "--strategy")
    plugin, source = bench.directory / "heuristic.py", (ROOT / "renamer/strategies/density.py").read_text()
    for label, plugin_source, max_ratio in [
        ("a plug-in, with an empty cache", source, float("inf")),
        ("after an edit that changes no renaming", source + "# edited\n", 1.5),
        ("after an edit that changes every renaming", re.sub(r"free(\[|\.pop\()0", r"free\1-1", source), 1.5),
    ]:
        plugin.write_text(plugin_source)
        yield Row(label, bench.time_once(*command, plugin), llc, max_ratio)
    bench.time_once(*command, "density")
    yield Row("a built-in strategy, the second time", bench.time_once(*command, "density"), llc)


def time_scaling(bench: Bench, _: list[Kernel]) -> Iterator[Row | str]:
    before, after = bench.directory / "before.mir", bench.directory / "after.mir"
    commands = {
        " ".join(DENSITY): [before, "-o", after],
        "run": [before, "-o", os.devnull],
        "run --strategy=guided": [before, "-o", os.devnull],
        "check": [before, after],
        "validate": [before, after],
        "compare --strategy=density": [before],
        "analyze": [before],
        "diff": [before, after],
        "port --to=gfx950": [before],
        "reduce --when=crashes": [before, "--strategy", write_crashing_plugin(bench), "-o", os.devnull],
    }
    for (shape_name, shape), has_debug_info in product(SHAPES.items(), (False, True)):
        yield f"{shape_name}{', with debug information' * has_debug_info}: ten times the input, against once"
        usages: dict[str, list[Usage]] = {command: [] for command in commands}
        for scale in (bench.scale, 10 * bench.scale):
            write_module(before, shape(scale), has_debug_info)
            for command, arguments in commands.items():
                usages[command].append(bench.time_once(*command.split(), *arguments, "--mcpu=gfx942"))
            if filecmp.cmp(before, after, shallow=False):
                sys.exit(f"density moved no value in {shape_name}, so nothing was checked")
        for command, (small, large) in usages.items():
            yield Row(command, large, small.seconds, 12, 12 * small.megabytes)


PARTS = {
    part.__name__.removeprefix("time_"): part
    for part in (time_large, time_small, time_search, time_optimize, time_compare, time_scaling)
}


def find_sources(path: Path) -> list[Path]:
    """A directory's IR files, or its MIR files if it has no IR."""
    return sorted(path.rglob("*.ll")) or sorted(path.rglob("*.mir")) if path.is_dir() else [path]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / "mir_samples/ir"])
    parser.add_argument("--llc")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--scale", type=int, default=1, help="thousands of instructions for scaling's base")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(PARTS))
    arguments = parser.parse_args()
    sources = [source for path in arguments.paths for source in find_sources(path)]
    toolchains = find_toolchains(arguments.llc)
    if not (sources and toolchains and arguments.repeat > 0 and PARTS.keys() >= set(arguments.only)):
        parser.error(f"expected a kernel, an llc, a positive --repeat, and --only among {', '.join(PARTS)}")
    print(f"llc {toolchains[0].version}, Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    over_limit_count = 0
    with tempfile.TemporaryDirectory(prefix="renamer-") as directory:
        bench = Bench(toolchains[0].llc, Path(directory), arguments.repeat, arguments.scale)
        bench.time_once("run", ROOT / "mir_samples/stream.gfx90a.mir", "-o", os.devnull)  # writes bytecode
        needed_sources = [] if arguments.only == ["scaling"] else sources
        kernels = sorted(bench.prepare_kernel(source, index) for index, source in enumerate(needed_sources))
        for name in arguments.only:
            for row in PARTS[name](bench, kernels):
                print(row, flush=True)
                over_limit_count += isinstance(row, Row) and row.is_over_limit
    print(f"{over_limit_count} over their limit")
    return int(over_limit_count > 0)


if __name__ == "__main__":
    sys.exit(main())
