"""Scores any assembly text, with no llc and no MIR."""

import re
from collections.abc import Mapping
from dataclasses import replace

from renamer.asm.basic_blocks import split_basic_blocks
from renamer.asm.cost.frequencies import estimate_frequencies
from renamer.asm.cost.function_cost import FunctionCost
from renamer.asm.cost.listing import Listing
from renamer.asm.metadata import compute_lds_occupancy
from renamer.asm.reader import AsmFunction, Assembly, read_assembly
from renamer.asm.resources import ExpressionEvaluator, Resources, read_resources
from renamer.mir import AGPR_BASE
from renamer.mir.registers import SGPR_BASE, VCC
from renamer.support.errors import InputError
from renamer.support.graph import find_loops
from renamer.support.patterns import compile_lazily
from renamer.target import Target, target_named
from renamer.target.occupancy import compute_sgpr_occupancy
from renamer.target.timing import Timing, load_timing

MAX_TRIP_COUNT = 10**12
_DEFAULT_WORK_GROUP_SIZE = 1024
_MNEMONIC = compile_lazily(r"([sv]|l?ds|t?buffer|global|flat|scratch|image|cluster|tensor)_\w+|exp(ort)?")
_UNEXPANDED_DIRECTIVE = compile_lazily(r"\s*(\.(macro|rept|irpc?|if\w*|include))\b")
_SYMBOLIC_REGISTER = compile_lazily(r"\b([vsa]\[(?!\d+(:\d+)?\])[^\]]*\])")
_WORK_GROUP_SIZE = compile_lazily(r"\.max_flat_workgroup_size:\s*(\d{1,4})\s+\.name:\s*(\S+)")
_DESCRIPTOR_FEATURES = {
    ("wavefront_size32", "0"): "+wavefrontsize64",
    ("workgroup_processor_mode", "0"): "+cumode",
}


def score_assembly(
    text: str,
    mcpu: str | None = None,
    mattr: str = "",
    *,
    timing: Timing | None = None,
    trip_counts: Mapping[str, float] | None = None,
    path: str | None = None,
) -> dict[str, FunctionCost]:
    """The cost of each function in `text`, by name. See `read_listings` for the parameters."""
    listings = read_listings(text, mcpu, mattr, trip_counts=trip_counts, path=path)
    return {name: listing.cost(timing or load_timing()) for name, listing in listings.items()}


def read_listings(
    text: str,
    mcpu: str | None = None,
    mattr: str = "",
    *,
    trip_counts: Mapping[str, float] | None = None,
    path: str | None = None,
) -> dict[str, Listing]:
    """Read llc's output, hand-written assembly or llvm-objdump's output.

    `mcpu` is needed if `text` has no `.amdgcn_target`. `trip_counts` maps the label of a loop header to the
    iterations per entry to the loop. `path` names the file in error messages.
    """
    try:
        return _read_listings(text.removeprefix("\ufeff"), mcpu, mattr, trip_counts or {})
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None


def _read_listings(
    text: str, mcpu: str | None, mattr: str, trip_counts: Mapping[str, float]
) -> dict[str, Listing]:
    assembly, text_lines = read_assembly(text), text.split("\n")
    for line, code in enumerate(text_lines, 1):
        _reject_unexpanded(_UNEXPANDED_DIRECTIVE.match(code), line)
    cpu = assembly.target_id or mcpu
    if not cpu:
        raise InputError("the assembly has no .amdgcn_target; give the processor, as in --mcpu gfx942")
    work_group_sizes = {name: int(size) for size, name in _WORK_GROUP_SIZE.findall(text)}
    listings = {}
    loop_labels: list[str] = []
    for function in assembly.functions:
        _validate_instructions(function)
        final = split_basic_blocks(function, text_lines)
        successors = final.successors()
        headers = {
            header for loop in find_loops(successors, final.blocks[0].number) for header in loop.headers
        }
        labels = {block.number: block.name for block in final.blocks if block.number in headers}
        loop_labels += labels.values()
        stated = {number: trip_counts[label] for number, label in labels.items() if label in trip_counts}
        descriptor = assembly.descriptors.get(final.name, {})
        features = [feature for item, feature in _DESCRIPTOR_FEATURES.items() if item in descriptor.items()]
        target = target_named(cpu, ",".join([*features, mattr]))
        work_group_size = work_group_sizes.get(final.name) or _DEFAULT_WORK_GROUP_SIZE
        resources = _find_resources(final, assembly, target, work_group_size)
        listings[final.name] = Listing(final, target, estimate_frequencies(successors, stated), resources)
    if not listings:
        raise InputError("the assembly has no instructions")
    for label, count in trip_counts.items():
        if label not in loop_labels:
            known = ", ".join(dict.fromkeys(filter(None, loop_labels))) or "none"
            raise InputError(f"'{label}' is not the label of a loop header; the loop headers are: {known}")
        if not 1 <= count <= MAX_TRIP_COUNT:
            raise InputError(f"the trip count of '{label}' must be from 1 to {MAX_TRIP_COUNT}, not {count}")
    return listings


def _validate_instructions(function: AsmFunction) -> None:
    """The timing tables would treat a macro call or a line of another language as a VALU instruction."""
    for block in function.blocks:
        for instruction, line in zip(block.instructions, block.lines, strict=True):
            if not _MNEMONIC.fullmatch(instruction.mnemonic):
                raise InputError(
                    f"'{instruction.mnemonic[:80]}' is not an AMDGPU instruction; expand macros with llvm-mc",
                    line=line,
                )
            _reject_unexpanded(_SYMBOLIC_REGISTER.search(instruction.text), line)


def _reject_unexpanded(match: re.Match[str] | None, line: int) -> None:
    if match:
        raise InputError(f"'{match[1][:80]}' must be expanded first; run llvm-mc on the file", line=line)


def _find_resources(
    function: AsmFunction, assembly: Assembly, target: Target, work_group_size: int
) -> Resources:
    """From llc's comments, else from the kernel descriptor and the registers that the code uses."""
    evaluator = ExpressionEvaluator(assembly.symbols, target)
    vgprs, agprs, sgprs = _count_used_registers(function)
    descriptor = assembly.descriptors.get(function.name, {})
    if "NumVgprs" in function.info:
        stated = read_resources(function, evaluator, target)
        if vgprs <= stated.vgprs and agprs <= stated.agprs:
            return stated  # otherwise the code was edited after llc wrote the comments

    def read_field(name: str) -> int:
        return evaluator.value(descriptor.get(name, "0"))

    allocated = max(read_field("next_free_vgpr"), target.count_allocated(vgprs, agprs))
    sgprs, lds = max(sgprs, read_field("next_free_sgpr")), read_field("group_segment_fixed_size")
    occupancy = min(
        target.compute_occupancy(allocated),
        compute_sgpr_occupancy(sgprs, target),
        compute_lds_occupancy(lds, work_group_size, target),
    )
    resources = Resources(vgprs, agprs, sgprs, read_field("private_segment_fixed_size"), lds, occupancy)
    return resources if agprs else replace(resources, vgprs=allocated)


def _count_used_registers(function: AsmFunction) -> tuple[int, ...]:
    """The VGPR, AGPR and SGPR counts: in each file, the highest register number plus one."""
    used = {
        register
        for block in function.blocks
        for instruction in block.instructions
        for register in instruction.reads + instruction.writes
    }
    return tuple(
        max((register - start + 1 for register in used if start <= register < stop), default=0)
        for start, stop in ((0, AGPR_BASE), (AGPR_BASE, SGPR_BASE), (SGPR_BASE, VCC))
    )
