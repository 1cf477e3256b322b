"""Decodes an instruction, on virtual or physical registers, into its effect on storage locations."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import cache
from itertools import groupby
from typing import NamedTuple

from renamer.check.canonical_forms import get_canonical_opcode
from renamer.check.effects import is_terminator
from renamer.check.spill_slots import get_stack_object
from renamer.check.units import SGPRS
from renamer.check.virtual.locations import Location, Storage
from renamer.mir import (
    VECTOR_REGISTER_COUNT,
    Function,
    Instruction,
    Operand,
    OperandKind,
    get_physical_register,
    get_register,
)
from renamer.support.patterns import compile_lazily
from renamer.target import ignores_exec, preserved_by_mask
from renamer.target.instr_info import get_descriptor
from renamer.target.instruction_classes import InstructionClass, classify_opcode

LANE_SPILL, LANE_RELOAD = "SI_SPILL_S32_TO_VGPR", "SI_RESTORE_S32_FROM_VGPR"
_SPILL = compile_lazily(r"SI_SPILL_(WWM_)?(S|V|A|AV)(\d+)_(SAVE|RESTORE)")
_NOT_LANEWISE = compile_lazily(r"_dpp|LANE|MOVREL|INDIRECT|_indirect|SWAP|GETPC|GET_PC|GETREG|SENDMSG|ALLOC")
_PACKED_32_BIT = compile_lazily(r"V_PK_(?:ADD|MUL|FMA)_F32")
_OP_SEL_BITS = (4, 8)
"""The bits of a source modifier that select the high dword, for the low and the high result."""
_INDEXED = compile_lazily(r"MOVREL|INDIRECT|_indirect")
_PURE_CLASSES = (InstructionClass.VALU, InstructionClass.TRANSCENDENTAL, InstructionClass.SALU)
_SHAPE_FLAGS = ("implicit", "implicit-def", "early-clobber")


class StepKind(Enum):
    ANCHORED = auto()
    """It needs a counterpart, in the same order."""
    PURE = auto()
    """In each lane, its results are a function of its reads, so it may be rematerialised."""
    TRANSFER = auto()
    """Its reads are copied to its writes."""


class Read(NamedTuple):
    location: Location
    operand: int
    is_undef: bool = False


class Step(NamedTuple):
    kind: StepKind
    shape: str = ""
    """The instruction's text without the names of allocatable registers."""
    reads: tuple[Read, ...] = ()
    writes: tuple[Location, ...] = ()
    undefined: tuple[Location, ...] = ()
    """The locations that become undefined, apart from those in `writes`."""
    kills: tuple[Location, ...] = ()
    deads: tuple[Location, ...] = ()
    maybe_clobbered: tuple[Location, ...] = ()
    """The SGPRs at a call. Which of them its register mask preserves is not known."""
    ignores_exec: bool = False
    dependences: tuple[tuple[int, ...], ...] = ()
    """For each write, the indices of the reads that determine it. Empty if all of them do."""

    def get_input_indices(self, write_index: int) -> Sequence[int]:
        return self.dependences[write_index] if self.dependences else range(len(self.reads))


class StepDecoder:
    def __init__(
        self, function: Function, storage: Storage, reserved: Collection[str], tracks_lanes: bool
    ) -> None:
        """`reserved` names 32-bit registers. With `tracks_lanes`, SGPR spills to VGPR lanes are transfers."""
        self._storage, self._reserved = storage, reserved
        self._wave_size = storage.wave_size
        self._stack_pointer = str(function.info.get("stackPtrOffsetReg", "$sp_reg"))
        self._lanes: dict[str, set[Location]] = defaultdict(set)
        for instruction in function.instructions() if tracks_lanes else ():
            if instruction.opcode == LANE_SPILL and (lane := self._get_spill_lane(instruction, 0)):
                self._lanes[str(instruction.operands[0].register)].update(lane)

    def decode(self, instruction: Instruction, is_whole_wave: bool) -> Step:
        if instruction.is_debug or instruction.opcode == "BUNDLE":
            return Step(StepKind.TRANSFER)
        step = self._decode_operands(instruction)
        if instruction.opcode in ("IMPLICIT_DEF", "KILL") and step.writes:
            return self._decode_undef(instruction, step)
        if self._lanes and (lane_access := self._decode_lane_access(instruction, step)):
            return lane_access
        if spill := _SPILL.fullmatch(instruction.opcode):
            step = self._decode_spill(instruction, step, spill)
        elif instruction.opcode == "COPY":
            step = self._decode_copy(instruction, step)
        elif self._is_pure(instruction, step):
            reads = tuple(read for read in step.reads if not _is_exec_predicate(instruction, read))
            step = step._replace(kind=StepKind.PURE, reads=reads)
            if _PACKED_32_BIT.fullmatch(instruction.opcode):
                step = step._replace(dependences=_compute_packed_dependences(instruction, step))
        is_vector = any(location.is_vector for location in step.writes) or any(
            read.location.is_vector for read in step.reads
        )
        if is_vector and (is_whole_wave or ignores_exec(instruction)):
            step = step._replace(kind=StepKind.ANCHORED, ignores_exec=True)
        elif any(location.name[1:] in self._reserved for location in step.writes):
            step = step._replace(kind=StepKind.ANCHORED)
        return step._replace(undefined=step.undefined + self._get_lanes(step.writes)) if self._lanes else step

    def _decode_operands(self, instruction: Instruction) -> Step:
        storage = self._storage
        shapes = [get_canonical_opcode(instruction.opcode), *instruction.flags, "{" * instruction.in_bundle]
        reads: list[Read] = []
        writes, undefined, kills, deads, maybe_clobbered = (list[Location]() for _ in range(5))
        has_liveness_operands = _has_liveness_operands(instruction)
        for index, operand in enumerate(instruction.operands):
            locations, register_file, _ = storage.get_operand_storage(operand)
            if has_liveness_operands and operand.is_implicit and register_file:
                continue
            shapes.append(self._get_operand_shape(instruction, operand))
            if operand.kind is OperandKind.REGISTER_MASK:
                writes += self._get_clobbered_vectors(operand)
                maybe_clobbered += self._get_named_locations(SGPRS)
            elif operand.is_def:
                writes += locations
                if "undef" in operand.flags and str(operand.register) in storage.classes:
                    undefined += storage.get_virtual_locations(str(operand.register))
            else:
                reads += [Read(location, index, "undef" in operand.flags) for location in locations]
            if register_file and not instruction.is_bundled:
                flagged = [location for location in locations if location.name[1:] not in self._reserved]
                kills += flagged if "killed" in operand.flags else ()
                deads += flagged if "dead" in operand.flags else ()
        if not instruction.opcode.startswith("SI_SPILL_"):
            shapes += _list_memory_words(instruction)
        return Step(
            StepKind.ANCHORED,
            ",".join(shapes),
            tuple(reads),
            tuple(writes),
            tuple(undefined),
            tuple(kills),
            tuple(deads),
            tuple(maybe_clobbered),
        )

    def _get_operand_shape(self, instruction: Instruction, operand: Operand) -> str:
        if operand.register is None:
            if operand.value is not None:
                return f"{operand.kind.value} {operand.value}"
            if (object_id := get_stack_object(operand.text)) is None:
                return operand.text
            is_spill = _SPILL.fullmatch(instruction.opcode)
            return self._storage.object_names.get(object_id, "<slot>" if is_spill else operand.text)
        locations, register_file, half_count = self._storage.get_operand_storage(operand)
        names = [location.name for location in locations]
        is_fixed = register_file is None or any(name[1:] in self._reserved for name in names)
        flags = [flag for flag in operand.flags if flag in _SHAPE_FLAGS]
        if instruction.opcode.startswith("V_MFMA"):  # the opcode determines whether it is early-clobber
            flags = [flag for flag in flags if flag != "early-clobber"]
        register = "+".join(names) if is_fixed else f"<{register_file}{half_count}>"
        return " ".join([*flags, register, "=" * operand.is_def])

    def _decode_undef(self, instruction: Instruction, step: Step) -> Step:
        """Neither emits code. A KILL passes its source on, which in physical registers must be in place."""
        defs = [operand for operand in instruction.operands if operand.is_def and not operand.is_implicit]
        written = tuple(
            location for operand in defs for location in self._storage.get_operand_storage(operand).locations
        )
        written = written or step.writes
        reads = tuple(read for read in step.reads if not read.is_undef)
        if not written[0].is_physical and len(reads) == len(written):
            return Step(StepKind.TRANSFER, "", reads, written, step.undefined)
        passed = tuple(read for read in reads if read.location in written)
        undefined = step.undefined + written + self._get_lanes(written)
        return Step(StepKind.TRANSFER, "", passed, tuple(read.location for read in passed), undefined)

    def _decode_copy(self, instruction: Instruction, step: Step) -> Step:
        if len(instruction.operands) < 2:
            return step
        result, source = map(self._storage.get_operand_storage, instruction.operands[:2])
        if not result.register_file or result.half_count != source.half_count or "$scc" in instruction.text:
            return step
        reads = tuple(read for read in step.reads if read.operand == 1)
        if result.register_file == "v" and source.register_file != "v":
            return step._replace(kind=StepKind.PURE, shape=f"broadcast {result.half_count}", reads=reads)
        if result.register_file == "s" and source.register_file == "v":
            return step
        return step._replace(kind=StepKind.TRANSFER, reads=reads, writes=result.locations)

    def _decode_spill(self, instruction: Instruction, step: Step, spill: re.Match[str]) -> Step:
        _, bank, bits, direction = spill.groups()
        operands, half_count, is_vector = instruction.operands, int(bits) // 16, bank != "S"
        if len(operands) < (4 if is_vector else 2):
            return step
        value = self._storage.get_operand_storage(operands[0])
        slot = self._storage.get_slot_locations(operands[1], half_count, is_vector)
        is_plain = not is_vector or (operands[3].value == 0 and self._is_stack_pointer(operands[2]))
        if not slot or not is_plain or value[1:] != ("v" if is_vector else "s", half_count):
            # It may access a tracked slot in a way that is not modelled, so it must not find a counterpart.
            is_local = get_stack_object(operands[1].text) in self._storage.object_names
            return step if is_local else step._replace(shape=f"{step.shape},{id(self)}")
        if direction == "SAVE":
            reads = tuple(read for read in step.reads if read.operand == 0)
            aliases = self._storage.get_slot_locations(operands[1], half_count, not is_vector)
            return step._replace(kind=StepKind.TRANSFER, reads=reads, writes=slot, undefined=aliases)
        reads = tuple(Read(location, 1) for location in slot)
        return step._replace(kind=StepKind.TRANSFER, reads=reads, writes=value.locations)

    def _is_stack_pointer(self, operand: Operand) -> bool:
        return str(operand.register) == self._stack_pointer

    def _decode_lane_access(self, instruction: Instruction, step: Step) -> Step | None:
        if instruction.opcode == LANE_SPILL and (lane := self._get_spill_lane(instruction, 0)):
            reads = tuple(read for read in step.reads if read.operand == 1)
            return Step(StepKind.TRANSFER, "", reads, lane, step.writes, ignores_exec=True)
        if instruction.opcode == LANE_RELOAD and (lane := self._get_spill_lane(instruction, 1)):
            return Step(StepKind.TRANSFER, "", tuple(Read(location, 1) for location in lane), step.writes)
        return None

    def _get_spill_lane(self, instruction: Instruction, vgpr_index: int) -> tuple[Location, ...]:
        operands = instruction.operands
        if len(operands) < 3 or operands[2].value not in range(self._wave_size):
            return ()
        return self._storage.get_lane_locations(str(operands[vgpr_index].register), operands[2].value or 0)

    def _get_lanes(self, locations: Collection[Location]) -> tuple[Location, ...]:
        return tuple(lane for location in locations for lane in self._lanes.get(location.name, ()))

    def _is_pure(self, instruction: Instruction, step: Step) -> bool:
        if instruction.def_count != 1 or instruction.is_bundled:
            return False
        locations, register_file, _ = self._storage.get_operand_storage(instruction.operands[0])
        if not locations or step.writes != locations:
            return False
        if classify_opcode(instruction.opcode) is InstructionClass.SCALAR_LOAD:
            is_load = instruction.opcode.startswith(("S_LOAD_", "S_BUFFER_LOAD_")) and register_file == "s"
            words = _list_memory_words(instruction)
            return is_load and "invariant" in words and "volatile" not in words
        # A VALU instruction with a scalar result combines lanes.
        expected_file = "s" if instruction.opcode.startswith("S_") else "v"
        return register_file == expected_file and _is_lanewise(instruction.opcode)

    def _get_clobbered_vectors(self, mask: Operand) -> list[Location]:
        clobbered = sorted(set(range(VECTOR_REGISTER_COUNT)) - preserved_by_mask(mask.text))
        return self._get_named_locations([get_physical_register(number).parts[0] for number in clobbered])

    def _get_named_locations(self, parts: Collection[str]) -> list[Location]:
        registers = (get_register(f"${part}") for part in parts)
        return [
            location for register in registers for location in self._storage.get_register_locations(register)
        ]


def _compute_packed_dependences(instruction: Instruction, step: Step) -> tuple[tuple[int, ...], ...]:
    """llc packs unrelated values, and keeps no register for the inputs of a result that is never used."""
    selected: tuple[list[int], list[int]] = [], []
    for operand, group in groupby(range(len(step.reads)), lambda index: step.reads[index].operand):
        indices = list(group)
        modifier, middle = instruction.operands[operand - 1].value, len(indices) // 2
        is_pair = len(indices) == len(step.writes) and not instruction.operands[operand].is_implicit
        for inputs, bit in zip(selected, _OP_SEL_BITS, strict=True):
            if is_pair and modifier is not None:
                inputs += indices[middle:] if modifier & bit else indices[:middle]
            else:
                inputs += indices
    return tuple(tuple(inputs) for inputs in selected for _ in range(len(step.writes) // 2))


def _list_memory_words(instruction: Instruction) -> list[str]:
    """Omit what llc changes when it prints a hand-written memory operand: order, alignment and object ids."""
    return sorted(re.sub(r"(?:base)?align \d+|%stack\.\d+|[(),]", " ", instruction.memory).split())


def _is_exec_predicate(instruction: Instruction, read: Read) -> bool:
    return read.location.name.startswith("$exec") and instruction.operands[read.operand].is_implicit


def _has_liveness_operands(instruction: Instruction) -> bool:
    """Return whether its implicit operands on allocatable registers only describe liveness."""
    opcode = instruction.opcode
    descriptor = get_descriptor(opcode)
    is_opaque = descriptor.is_variadic or descriptor.is_call or _INDEXED.search(opcode)
    return bool(instruction.def_count) and not is_opaque


@cache
def _is_lanewise(opcode: str) -> bool:
    descriptor = get_descriptor(opcode)
    has_effects = descriptor.may_load or descriptor.may_store or descriptor.has_side_effects
    is_arithmetic = classify_opcode(opcode) in _PURE_CLASSES or opcode.startswith("AV_MOV_")
    return is_arithmetic and not (has_effects or is_terminator(opcode) or _NOT_LANEWISE.search(opcode))
