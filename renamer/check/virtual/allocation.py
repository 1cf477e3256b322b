"""The entry point, which checks one allocated function against its form with virtual registers."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from renamer.check.effects import Decoder
from renamer.check.exec_regions import RegionGraph
from renamer.check.lane_states import LaneAnalysis
from renamer.check.pins import find_reserved_parts
from renamer.check.program import ADDED, Pairing, Program
from renamer.check.result import CheckResult, Fault, InstructionLocation
from renamer.check.structure import is_past_prologue, renumber_blocks
from renamer.check.units import SGPRS, Units
from renamer.check.virtual.locations import Storage
from renamer.check.virtual.proof import AllocationProof
from renamer.check.virtual.rules import AssignmentRules, check_header, check_terminators
from renamer.check.virtual.steps import LANE_SPILL, StepDecoder, StepKind
from renamer.check.virtual.traces import TracedFunction
from renamer.mir import Bank, Function
from renamer.mir.virtual_registers import has_virtual_registers
from renamer.support.garbage_collection import reduce_gc_frequency
from renamer.support.patterns import compile_lazily
from renamer.target import Target
from renamer.target.register_info import compute_register_usage

_16_BIT_REGISTER = compile_lazily(r"[._](?:lo|hi)16\b|gpr_16")


@dataclass(frozen=True)
class AllocationResult(CheckResult):
    virtual_registers: Mapping[tuple[int, int], str] = field(default_factory=dict, repr=False)
    """By instruction id and operand index in AFTER, for the instructions that have a counterpart."""


@reduce_gc_frequency()
def check_allocation(old: Function, new: Function, target: Target) -> AllocationResult:
    old = renumber_blocks(old, new)
    if (
        faults := [*_check_stage(new)] or [*check_header(old, new), *check_terminators(new)]
    ) or not old.blocks:
        return AllocationResult(tuple(faults))
    split_halves = any(_16_BIT_REGISTER.search(str(function)) for function in (old, new))
    decoder = Decoder(Units(split_halves, {}), target)
    programs = Program(old, decoder), Program(new, decoder)
    if faults := [*_check_region_counts(*programs)]:
        return AllocationResult(tuple(faults))
    old_storage, new_storage = (Storage(function, target.wave_size, split_halves) for function in (old, new))
    graph = RegionGraph(programs[1])
    lanes = LaneAnalysis(programs[1], graph, target.wave_size)
    allocated_files = _find_allocated_files(old, old_storage)
    before, after = _trace_functions(programs, (old_storage, new_storage), lanes, allocated_files)
    anchors, faults = _pair_anchors(before, after, graph)
    if faults:
        return AllocationResult(tuple(faults))
    liveins = {
        region: new_storage.get_livein_locations(block)
        for region, block in zip(graph.entry_regions, new.blocks, strict=True)
        if after.program.tracks_liveness and region
    }
    flagged = after.with_flags(allocated_files)
    proof = AllocationProof(before, flagged, anchors, graph, lanes, liveins)
    if faults := proof.find_faults():
        # llc may reuse a register on a path that no lane takes. This slower analysis rules those out.
        lanes = LaneAnalysis(programs[1], graph, target.wave_size, is_path_sensitive=True)
        proof = AllocationProof(before, flagged, anchors, graph, lanes, liveins)
        if faults := proof.find_faults():
            # A register that is overwritten usually has wrong liveness too, which is only the symptom.
            faults = AllocationProof(before, after, anchors, graph, lanes, {}).find_faults() or faults
    # After a wrong read, the proof may have paired a pure instruction with another of its shape.
    counterparts = anchors if faults else proof.counterparts
    pairing = Pairing(*programs, [counterparts.get(position, ADDED) for position in range(len(after.steps))])
    faults += AssignmentRules(pairing, target, old_storage.classes).find_faults()
    names = dict(_list_virtual_operands(pairing))
    return AllocationResult(tuple(faults), len(names), {} if faults else names)


def _check_stage(function: Function) -> Iterator[Fault]:
    if has_virtual_registers(function) or is_past_prologue(function):
        cause = "AFTER must be from after the last virtregrewriter, and before the prologue"
        yield Fault("stage", cause, function=function.name, line=function.line)


def _check_region_counts(before: Program, after: Program) -> Iterator[Fault]:
    for index, block in enumerate(after.function.blocks):
        expected, found = (len(list(program.get_regions(index))) - 1 for program in (before, after))
        if expected != found:
            cause = "the block has another number of writes to EXEC"
            yield InstructionLocation(after.function, block).create_fault(
                "instruction", cause, str(expected), str(found)
            )


def _trace_functions(
    programs: Sequence[Program], storages: Sequence[Storage], lanes: LaneAnalysis, allocated_files: set[str]
) -> Iterator[TracedFunction]:
    """Trace BEFORE and then AFTER."""
    old, new = (program.function for program in programs)
    reserved = find_reserved_parts(old) & find_reserved_parts(new)
    if not old.is_entry and "s" not in allocated_files:
        reserved.update(SGPRS)  # llc has already chosen the callee-saved SGPRs that it saves
    tracks_lanes = all(instruction.opcode != LANE_SPILL for instruction in old.instructions())
    for program, storage in zip(programs, storages, strict=True):
        decoder = StepDecoder(program.function, storage, reserved, tracks_lanes)
        regions = [region for block in range(len(program.blocks)) for region in program.get_regions(block)]
        steps = [
            decoder.decode(program.instructions[position], index in lanes.whole_wave)
            for index, region in enumerate(regions)
            for position in region
        ]
        yield TracedFunction(program, regions, steps)


def _find_allocated_files(function: Function, storage: Storage) -> set[str]:
    """Return the register files, `v` and `s`, in which `function` has virtual registers."""
    names = {register.name for register in compute_register_usage(function).registers}
    return {"v" if storage.classes[name].is_vector else "s" for name in names & storage.classes.keys()}


def _pair_anchors(
    before: TracedFunction, after: TracedFunction, graph: RegionGraph
) -> tuple[dict[int, int], list[Fault]]:
    """Return BEFORE's position for each anchored position of AFTER, and each region's first mismatch."""
    anchors, faults = {}, []
    for region in range(len(graph.regions)):
        olds, news = (
            [position for position in side.regions[region] if side.steps[position].kind is StepKind.ANCHORED]
            for side in (before, after)
        )
        pending = deque(olds)
        for new in news:
            if pending and before.steps[pending[0]].shape == after.steps[new].shape:
                anchors[new] = pending.popleft()
            elif after.program.instructions[new].opcode != "KILL":  # what remains of a dead instruction
                cause = "it differs from its counterpart, or uses a reserved register in place of a free one"
                expected = before.program.instructions[pending[0]].text if pending else "nothing"
                faults.append(after.program.locate(new).create_fault("instruction", cause, expected))
                break
        else:
            cause = "this instruction of BEFORE is missing from AFTER"
            faults += [
                before.program.locate(old).create_fault("instruction", cause) for old in islice(pending, 1)
            ]
    return anchors, faults


def _list_virtual_operands(pairing: Pairing) -> Iterator[tuple[tuple[int, int], str]]:
    for old, new in pairing.get_pairs():
        for index, operand in enumerate(pairing.before.instructions[old].operands):
            if operand.register and operand.register.bank is Bank.VIRTUAL:
                yield (pairing.after.instructions[new].id, index), operand.register.name
