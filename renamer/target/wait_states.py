"""The wait states between two MIR instructions, which llc fills with nops. They only guide heuristics."""

import re
from functools import lru_cache

from renamer.mir import Bank, Instruction
from renamer.support.patterns import compile_lazily
from renamer.target.instr_info import get_named_operand, get_operand_name
from renamer.target.instruction_classes import VECTOR_ALU_CLASSES, InstructionClass, classify_opcode
from renamer.target.matrix_hazards import count_wmma_coexecution_slots, get_mfma_wait_states, is_xdl_mfma
from renamer.target.processors import Target, get_member_processors

_CDNA3_AND_LATER = ("gfx94", "gfx95", "gfx9-4")
_VECTOR_MEMORY_CLASSES = (InstructionClass.VECTOR_LOAD, InstructionClass.VECTOR_STORE)
_OPCODE_VARIANT = compile_lazily("_(mac|vgprcd|e64)")
_get_mfma_wait_states = lru_cache(maxsize=256)(get_mfma_wait_states)


def count_wait_states(
    producer: InstructionClass,
    consumer: InstructionClass,
    consumer_opcode: str,
    through_sgpr: bool,
    target: Target,
) -> int:
    """The wait states required between `producer` and a `consumer` that reads its result."""
    if target.generation != 9 or producer not in VECTOR_ALU_CLASSES:
        return 0
    is_cdna3 = target.cpu.startswith(_CDNA3_AND_LATER)
    if through_sgpr:
        if consumer in _VECTOR_MEMORY_CLASSES:
            return 5
        if consumer_opcode.startswith("V_DIV_FMAS"):
            return 4
        return 2 if is_cdna3 and consumer in VECTOR_ALU_CLASSES else 0
    if producer is not InstructionClass.MATRIX and (
        consumer is InstructionClass.MATRIX or consumer_opcode.endswith("_dpp")
    ):
        return 2
    reads_lane = consumer_opcode.startswith(("V_READLANE", "V_READFIRSTLANE"))
    return int(
        is_cdna3
        and (
            reads_lane or (producer is InstructionClass.TRANSCENDENTAL and consumer is InstructionClass.VALU)
        )
    )


def count_operand_wait_states(
    first: Instruction, first_index: int, second: Instruction, second_index: int, target: Target
) -> int:
    """The wait states that `second` needs after `first`, if the vector operands at these indices overlap."""
    earlier, later = first.operands[first_index], second.operands[second_index]
    if earlier.is_implicit or later.is_implicit or not (earlier.is_def or later.is_def):
        return 0
    producer, consumer = classify_opcode(first.opcode), classify_opcode(second.opcode)
    if consumer is InstructionClass.NONE:
        return 0
    if producer is InstructionClass.MATRIX:
        count = _count_mfma_wait_states if target.generation == 9 else _count_wmma_wait_states
        members = get_member_processors(target.cpu)
        return max(count(first, first_index, second, second_index, cpu) for cpu in members)
    if not later.is_def:
        is_agpr = earlier.register is not None and earlier.register.bank is Bank.AGPR
        if is_agpr and target.cpu == "gfx908" and producer is InstructionClass.VALU:
            return (
                0 if consumer is not InstructionClass.MATRIX else 1 if _is_src_c(second, second_index) else 3
            )
        return count_wait_states(producer, consumer, second.opcode, False, target)
    if producer in _VECTOR_MEMORY_CLASSES and consumer in VECTOR_ALU_CLASSES and not earlier.is_def:
        return _count_store_data_wait_states(first, first_index, target)
    return 0


def _count_store_data_wait_states(store: Instruction, index: int, target: Target) -> int:
    """On gfx9, a store of more than 64 bits reads its data after it has issued."""
    data = store.operands[index].register
    if target.generation != 9 or get_operand_name(store, index) != "vdata" or not data or data.width <= 2:
        return 0
    offset = get_named_operand(store, "soffset")
    if store.opcode.startswith("IMAGE_") or (offset and offset.register):
        return 0
    return 2 if target.cpu.startswith(_CDNA3_AND_LATER) else 1


def _count_mfma_wait_states(
    mfma: Instruction, mfma_index: int, consumer: Instruction, consumer_index: int, cpu: str
) -> int:
    earlier, later = mfma.operands[mfma_index], consumer.operands[consumer_index]
    if not (earlier.is_def or _is_src_c(mfma, mfma_index)):
        return 0
    required, kind = _get_mfma_wait_states(_format_mfma(mfma), cpu), classify_opcode(consumer.opcode)
    if kind is not InstructionClass.MATRIX:
        if not earlier.is_def:
            return required.src_c_write
        if later.is_def:
            return required.write
        return required.valu_read if kind in VECTOR_ALU_CLASSES else required.memory_read
    if later.is_def:
        return 0
    if not _is_src_c(consumer, consumer_index):
        return required.src_ab
    if earlier.register == later.register:
        return required.same_src_c
    return required.xdl_src_c if is_xdl_mfma(_format_mfma(consumer).split()[0], cpu) else required.other_src_c


def _count_wmma_wait_states(
    wmma: Instruction, wmma_index: int, consumer: Instruction, consumer_index: int, cpu: str
) -> int:
    """Only VALU instructions count towards these wait states."""
    kind, slots = classify_opcode(consumer.opcode), 0
    if cpu.startswith("gfx125"):
        formats = "".join(
            f" matrix_a_fmt:matrix_fmt_fp{bits}" for bits in re.findall(r"_f([46])(?=_)", wmma.opcode)
        )
        slots = count_wmma_coexecution_slots(wmma.opcode.lower() + formats, cpu)
    if kind is InstructionClass.MATRIX:
        is_read = not consumer.operands[consumer_index].is_def
        return slots + 1 if is_read and not _is_src_c(consumer, consumer_index) else 0
    is_overwritten_src_c = not wmma.operands[wmma_index].is_def and _is_src_c(wmma, wmma_index)
    return slots if kind in VECTOR_ALU_CLASSES and not is_overwritten_src_c else 0


def _is_src_c(matrix: Instruction, index: int) -> bool:
    """In an SWMMAC, `src2` is the sparsity index, and the tied accumulator has no name."""
    return get_operand_name(matrix, index) == (None if "SWMMAC" in matrix.opcode else "src2")


def _format_mfma(mfma: Instruction) -> str:
    """The mnemonic and the format modifiers, as `get_mfma_wait_states` takes them."""
    modifiers = (
        (name, get_named_operand(mfma, name)) for name in ("cbsz", "blgp") if "F8F6F4" in mfma.opcode
    )
    mnemonic = _OPCODE_VARIANT.sub("", mfma.opcode.lower())
    return " ".join([mnemonic, *(f"{name}:{operand.value}" for name, operand in modifiers if operand)])
