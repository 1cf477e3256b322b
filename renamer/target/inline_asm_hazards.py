"""Register hazards between inline asm and other instructions.

llc's GCNHazardRecognizer does not decode an asm text, so it pads none of these. llc's post-RA scheduler may
also make any two instructions of a scheduling region adjacent, and copies may be deleted. A distance is
therefore guaranteed only by `s_nop` in the asm text and by whole regions between the two instructions.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from heapq import heappop, heappush
from itertools import pairwise, takewhile
from typing import NamedTuple

from renamer.mir.blocks import Block
from renamer.mir.inline_asm import is_inline_asm, parse_inline_asm
from renamer.mir.instructions import Instruction
from renamer.mir.module import Function
from renamer.mir.registers import Bank
from renamer.support.patterns import compile_lazily
from renamer.target.processors import Target

_VECTOR_MEMORY = r"(t?buffer|global|flat|scratch|image)_|si_spill_(wwm_)?[av]+\d+_"
_CLASS_PATTERNS = {
    "VALU": r"v_(?!nop)|av_mov|si_spill_s32_to_vgpr|si_restore_s32_from_vgpr",
    "SALU": r"s_(?!nop|wait|barrier|setprio|sleep)",
    "matrix": r"v_(mfma|smfmac|wmma|swmmac)",
    "transcendental": r"v_(exp|log|rcp|rsq|sqrt|sin|cos|tanh)_",
    "dot": r"v_dot",
    "DPP": r"v_.*(dpp|quad_perm|row_|wave_(sh|ro))",
    "lane access": r"v_(read|readfirst|write|perm)lane|v_div_fmas|si_spill_s32_to|si_restore_s32_from",
    "partial write": r"v_.*(sdwa|dst_sel)|v_(?!pk_).*op_sel|v_cvt_(sr|scale)",
    "AGPR move": r"v_accvgpr",
    "64-bit shift": r"v_(lshl|lshr|ashr)rev_[bi]64",
    "VMEM": _VECTOR_MEMORY,
    "SMEM": r"s_(buffer_|scratch_)?(load|store|atomic)",
    "memory": rf"{_VECTOR_MEMORY}|l?ds_|exp(ort)?\b|exp_",
    "wide store": r"\w+_(store\w*(x[34]|b96|b128|xyz)|atomic_f?cmpswap_(x2|b64))",
    "LDS-direct": r"l?ds_(param|direct)_load",
}
_DECODED = compile_lazily(
    rf"[sv]_|l?ds_|exp|tensor_|cluster_|{_VECTOR_MEMORY}|\.(p2align|b?align|if|else|endif|rept|endr|set)"
)
"""Any other statement, such as a macro or `.long`, may be of every class."""
_NO_CODE = ("DBG_", "KILL", "IMPLICIT_DEF", "BUNDLE", "SCHED_", "IGLP_OPT", "WAVE_BARRIER", "ATOMIC_FENCE")
_VECTOR, _SCALAR = ("vgpr", "agpr"), ("sgpr", "vcc", "exec")
_CDNA3, _MFMA = "gfx9(4|5|-4)", "gfx9(08|0a|4|5|-4)"


class AsmHazardRule(NamedTuple):
    processors: str
    """A pattern for the start of a name such as `gfx942 wave64 xnack`."""
    first: str
    second: str
    dependences: str
    wait_states: int
    """The maximum over the processors and opcodes."""
    registers: tuple[str, ...] = _VECTOR


_RULES = (
    AsmHazardRule("gfx9", "wide store", "VALU", "WAR", 2),
    AsmHazardRule("gfx9", "VALU", "DPP", "RAW", 2),
    AsmHazardRule("gfx9", "VALU", "DPP", "RAW", 5, _SCALAR),
    AsmHazardRule("gfx9", "VALU", "VMEM", "RAW", 5, _SCALAR),
    AsmHazardRule("gfx9", "VALU", "lane access", "RAW", 4, _SCALAR),
    AsmHazardRule(".*xnack", "VMEM", "VMEM", "WAR", 1),
    AsmHazardRule(".*xnack", "SMEM", "SMEM", "WAR", 1, _SCALAR),
    AsmHazardRule(_MFMA, "VALU", "matrix", "RAW", 4, _VECTOR + _SCALAR),
    AsmHazardRule(_MFMA, "matrix", "VALU", "RAW WAR WAW", 20),
    AsmHazardRule(_MFMA, "matrix", "memory", "RAW WAR WAW", 20),
    AsmHazardRule(_MFMA, "dot", "VALU", "RAW WAW", 4),
    AsmHazardRule(_MFMA, "dot", "memory", "RAW WAW", 4),
    AsmHazardRule("gfx908", "VALU", "AGPR move", "RAW", 3),
    AsmHazardRule("gfx908", "AGPR move", "memory", "RAW", 2),
    AsmHazardRule(_CDNA3, "VALU", "VALU", "RAW", 2, ("sgpr", "vcc")),
    AsmHazardRule(_CDNA3, "VALU", "lane access", "RAW", 2),
    AsmHazardRule(_CDNA3, "transcendental", "VALU", "RAW", 1),
    AsmHazardRule(_CDNA3, "partial write", "VALU", "RAW WAW", 1),
    # The next rules are resolved by a wait or a VALU instruction; `wait_states` bounds the search.
    AsmHazardRule("gfx10[1-]", "memory", "SALU", "WAR", 16, ("sgpr", "vcc")),
    AsmHazardRule("gfx10[1-]", "SMEM", "VALU", "WAR", 16, _SCALAR),
    AsmHazardRule("gfx11", "transcendental", "VALU", "RAW", 16),
    AsmHazardRule("gfx11.* wave64", "VALU", "VALU", "RAW", 8),
    AsmHazardRule("gfx1[12]", "VALU", "LDS-direct", "WAR WAW", 32),
    AsmHazardRule("gfx1[12]", "memory", "LDS-direct", "WAR WAW", 32),
    AsmHazardRule("gfx1[12]", "matrix", "matrix", "RAW", 2),
    AsmHazardRule("gfx12(5|-5)", "matrix", "VALU", "RAW WAR WAW", 20),
    AsmHazardRule("gfx12(5|-5)", "transcendental", "VALU", "RAW WAR", 1),
)

Location = tuple[int, int]
"""A block number and an instruction index."""


class _Operation(NamedTuple):
    location: Location
    classes: frozenset[str]
    reads: frozenset[str]
    writes: frozenset[str]
    wide_reads: frozenset[str]
    """The registers of operands wider than 64 bits."""
    is_asm: bool
    wait_states: int
    leading_nops: int = 0
    trailing_nops: int = 0


@dataclass(eq=False)
class SchedulingRegion:
    block: int
    indices: range
    operations: list[_Operation] = field(default_factory=list)
    successors: list["SchedulingRegion"] = field(default_factory=list)
    min_wait_states: int = 0


class AsmHazard(NamedTuple):
    """Two dependent instructions, at least one of them inline asm, that llc may leave too close."""

    rule: AsmHazardRule
    first: Location
    second: Location
    register: str
    distance: int
    """The wait states between them in program order, up to `rule.wait_states`."""
    regions: tuple[SchedulingRegion, ...]
    """Those on the path from `first` to `second`."""


class AsmHazards(NamedTuple):
    hazards: list[AsmHazard]
    sensitive_registers: dict[SchedulingRegion, set[str]]
    """The asm registers that would form a hazard if another instruction of the region used them."""


def split_scheduling_regions(block: Block) -> list[SchedulingRegion]:
    barriers = [index for index, item in enumerate(block.instructions) if item.text == "SCHED_BARRIER 0"]
    bounds = pairwise([0, *barriers, len(block.instructions)])
    return [SchedulingRegion(block.number, range(start, stop)) for start, stop in bounds]


@lru_cache(maxsize=2)
def find_asm_hazards(function: Function, target: Target) -> AsmHazards:
    result = AsmHazards([], defaultdict(set))
    if not any(parse_inline_asm(item).statements for item in filter(is_inline_asm, function.instructions())):
        return result
    regions = _build_regions(function)
    name = f"{target.cpu} wave{target.wave_size}{' xnack' * target.xnack}"
    for rule in _RULES:
        for region in regions if re.match(rule.processors, name) else ():
            _apply_rule(rule, region, result)
    # On gfx90a, a 64-bit shift misreads its amount from the last VGPR of an allocation block.
    for region in regions if target.cpu == "gfx90a" else ():
        for operation in region.operations:
            if operation.is_asm and "64-bit shift" in operation.classes:
                result.sensitive_registers[region] |= operation.reads
    return result


def _apply_rule(rule: AsmHazardRule, region: SchedulingRegion, result: AsmHazards) -> None:
    limit = rule.wait_states
    firsts = [item for item in region.operations if rule.first in item.classes and item.trailing_nops < limit]
    if rule.first == "wide store":  # llc pads an ordinary store, also before inline asm
        firsts = [item for item in firsts if item.is_asm]
    nearby = _find_nearby_regions(region, limit) if firsts else []
    seconds = [
        operation
        for other in nearby
        for operation in other.operations
        if rule.second in operation.classes and operation.leading_nops < limit
    ]
    for dependence in rule.dependences.split() if seconds else ():
        asm_firsts = [_get_first_registers(rule, dependence, item) for item in firsts if item.is_asm]
        accesses = [(item.is_asm, item.reads if dependence == "RAW" else item.writes) for item in seconds]
        if not any(names for _, names in accesses):
            continue
        asm_seconds = [names for is_asm, names in accesses if is_asm]
        names = set[str]().union(*asm_firsts, *asm_seconds)
        sensitive = frozenset(name for name in names if name.startswith(rule.registers))
        for other in nearby if sensitive else ():
            result.sensitive_registers[other] |= sensitive
        for first in firsts:
            if registers := _get_first_registers(rule, dependence, first) & sensitive:
                result.hazards.extend(_scan_forward(rule, dependence == "RAW", region, first, registers))


def _get_first_registers(rule: AsmHazardRule, dependence: str, first: _Operation) -> frozenset[str]:
    if dependence != "WAR":
        return first.writes
    return first.wide_reads if rule.first == "wide store" else first.reads


def _find_nearby_regions(start: SchedulingRegion, limit: int) -> list[SchedulingRegion]:
    """Return `start` and the regions that may begin fewer than `limit` wait states after its end."""
    distances: dict[SchedulingRegion, int] = {}
    worklist = [(successor, 0) for successor in start.successors]
    for region, distance in worklist:
        if distance < distances.get(region, limit):
            distances[region] = distance
            worklist += [(successor, distance + region.min_wait_states) for successor in region.successors]
    return list({start: 0} | distances)


def _scan_forward(
    rule: AsmHazardRule, is_raw: bool, start: SchedulingRegion, first: _Operation, registers: frozenset[str]
) -> Iterator[AsmHazard]:
    """Follow `registers` from `first` until each is overwritten or the guaranteed distance suffices."""
    paths: list[tuple[tuple[SchedulingRegion, ...], frozenset[str], int]]
    paths = [((start,), registers, first.trailing_nops)]
    queue = [(first.trailing_nops, 0)]
    visited = set()
    while queue:
        distance, path_index = heappop(queue)
        path, registers, guaranteed = paths[path_index]
        offset = 0 if path_index else first.location[1] - start.indices.start + 1
        for second in path[-1].operations[offset:]:
            shared = registers & (second.reads if is_raw else second.writes)
            is_match = shared and rule.second in second.classes and (first.is_asm or second.is_asm)
            if is_match and guaranteed + second.leading_nops < rule.wait_states:
                capped = min(distance + second.leading_nops, rule.wait_states)
                yield AsmHazard(rule, first.location, second.location, min(shared), capped, path)
            distance += second.wait_states
            if not (registers := registers - second.writes):
                break
        guaranteed += path[-1].min_wait_states if path_index else 0
        for successor in path[-1].successors if registers and guaranteed < rule.wait_states else ():
            if (state := (successor, registers, guaranteed)) not in visited:
                visited.add(state)
                heappush(queue, (distance, len(paths)))
                paths.append(((*path, successor), registers, guaranteed))


def _build_regions(function: Function) -> list[SchedulingRegion]:
    regions = {block.number: split_scheduling_regions(block) for block in function.blocks}
    for block, edges in zip(function.blocks, function.successors().values(), strict=True):
        operations = list(_decode_block(block))
        for region, following in pairwise([*regions[block.number], None]):
            assert region is not None
            region.successors = [following] if following else [regions[edge.number][0] for edge in edges]
            region.operations = operations[region.indices.start : region.indices.stop]
            region.min_wait_states = sum(
                operations[index].wait_states
                for index in region.indices
                if not re.search("COPY|MOV|ACCVGPR|BRANCH|WAIT", block.instructions[index].opcode)
            )
    return [region for block_regions in regions.values() for region in block_regions]


def _decode_block(block: Block) -> Iterator[_Operation]:
    copy_sources: dict[str, set[str]] = {}
    for index, instruction in enumerate(block.instructions):
        operation = _decode(instruction, (block.number, index))
        if operation.is_asm:
            # llc's copy propagation may forward the source of a copy into the asm.
            reads, wide_reads = (
                names.union(*(copy_sources.get(name, ()) for name in names))
                for names in (operation.reads, operation.wide_reads)
            )
            operation = operation._replace(reads=reads, wide_reads=wide_reads)
        for name in operation.writes:
            sources = operation.reads if instruction.opcode == "COPY" else ()
            copy_sources[name] = {source for source in sources if source[0] == name[0]}
        yield operation


def _decode(instruction: Instruction, location: Location) -> _Operation:
    opcode = instruction.opcode
    asm = parse_inline_asm(instruction) if is_inline_asm(instruction) else None
    operands = [
        (operand.is_def, register)
        for operand in instruction.operands
        if (register := operand.register)
        and (operand.is_def or "undef" not in operand.flags)
        and (asm or not operand.is_implicit or register.bank is Bank.SPECIAL)
    ]
    writes = frozenset(part for is_def, register in operands if is_def for part in register.parts)
    reads = frozenset(part for is_def, register in operands if not is_def for part in register.parts)
    wide_reads = frozenset(
        part for is_def, register in operands if not is_def and register.width > 2 for part in register.parts
    )
    if opcode.startswith(_NO_CODE) or (asm and not asm.statements) or (opcode == "COPY" and reads == writes):
        return _Operation(location, frozenset(), frozenset(), frozenset(), frozenset(), False, 0)
    if asm is None:
        if opcode == "COPY":
            banks = {part[0] for part in reads | writes if part.startswith(_VECTOR)}
            opcode = "v_accvgpr" if "a" in banks else "v_mov" if banks else "s_mov"
        nop_count = (instruction.operands[0].value or 0) if opcode == "S_NOP" and instruction.operands else 0
        return _Operation(location, _classify(opcode), reads, writes, wide_reads, False, 1 + nop_count)
    statements, named = asm.statements, asm.named_registers
    named |= {"vcc_lo", "vcc_hi"} if any("vcc" in statement for statement in statements) else set()
    classes = [_classify(text) if _DECODED.match(text) else _CLASS_PATTERNS for text in statements]
    nop_counts = _count_leading_nops(statements), _count_leading_nops(statements[::-1])
    registers = reads | named | {"exec_lo"}, writes | named, wide_reads | named
    return _Operation(location, frozenset().union(*classes), *registers, True, max(nop_counts), *nop_counts)


@cache
def _classify(text: str) -> frozenset[str]:
    return frozenset(name for name, pattern in _CLASS_PATTERNS.items() if re.match(pattern, text.lower()))


def _count_leading_nops(statements: Sequence[str]) -> int:
    matches = takewhile(bool, (re.fullmatch(r"s_nop\s+(0x[\da-f]|\d|1[0-5])", text) for text in statements))
    return sum(1 + int(match[1], 0) for match in matches if match)
