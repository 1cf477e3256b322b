"""What each assembly instruction contributes to the hazard rules. Register sets are integer bit masks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from renamer.asm.instructions import AsmInstruction, get_operand_registers
from renamer.mir import AGPR_BASE
from renamer.mir.registers import EXEC, SGPR_BASE, VCC
from renamer.support.bit_sets import build_bit_set
from renamer.support.patterns import compile_lazily
from renamer.target.hazards import get_applicable_rule_names
from renamer.target.instruction_classes import VECTOR_ALU_CLASSES, InstructionClass
from renamer.target.matrix_hazards import count_wmma_coexecution_slots, get_mfma_wait_states, is_xdl_mfma
from renamer.target.processors import get_member_processors
from renamer.target.vopd import has_source_parity_hazard

_VECTOR_REGISTERS = (1 << SGPR_BASE) - 1
_VGPRS = (1 << AGPR_BASE) - 1
_VCC, _EXEC = 3 << VCC, 3 << EXEC
_CDNA3_AND_LATER = ("gfx94", "gfx95")
_VOPD_DPP_WAIT_STATES = 26
_MAX_VALU_RESULT_WAIT_STATES = 5
_DPP = compile_lazily(r"_dpp\b| (quad_perm|dpp8|row_|wave_)")
_STORE = compile_lazily(r"(t?buffer|global|flat|scratch)_(store|atomic)")
_OP_SEL = compile_lazily(r"\bop_sel:\[([01,]+)\]")


class Window(NamedTuple):
    """A restriction on the instructions that follow a producer."""

    rule: str
    registers: int
    length: int
    get_distance: Callable[["HazardInfo", int], int]
    """The wait states that a consumer needs, given those of `registers` that are still pending."""
    counts_valu_only: bool = False


@dataclass(slots=True, eq=False)
class HazardInfo:
    """The properties of one instruction that the rules test."""

    instruction: AsmInstruction
    reads: int
    writes: int
    wait_states: int
    is_valu: bool
    """Matrix instructions and `v_nop` included."""
    is_matrix: bool
    is_dpp: bool
    leaves_function: bool
    """A call or a return. The scan does not follow it."""
    src_ab: int = 0
    """A, B and the sparse index of a matrix instruction."""
    src_c: int = 0
    has_parity_hazard: bool = False
    f64_vopd_y_reads: int = 0
    windows: tuple[Window, ...] = ()

    @property
    def operands(self) -> list[int]:
        """The registers of each operand of the first operation, padded to at least four operands."""
        return [*map(build_bit_set, get_operand_registers(self.instruction)[0]), 0, 0, 0]


@lru_cache(maxsize=1 << 16)
def get_hazard_info(instruction: AsmInstruction, cpu: str, has_inline_asm: bool) -> HazardInfo:
    """`has_inline_asm` says whether the function has any. Without it, llc pads every use of a VALU result."""
    mnemonic, kind = instruction.mnemonic, instruction.kind
    is_alu = kind in VECTOR_ALU_CLASSES
    info = HazardInfo(
        instruction,
        build_bit_set(instruction.reads) | (_EXEC if is_alu else 0),
        build_bit_set(instruction.writes),
        _count_wait_states(instruction),
        is_valu=is_alu or mnemonic.startswith("v_nop"),
        is_matrix=kind is InstructionClass.MATRIX,
        is_dpp=is_alu and _DPP.search(instruction.text) is not None,
        leaves_function=kind is InstructionClass.CALL or mnemonic.startswith("s_endpgm"),
    )
    if info.is_matrix:
        operands = info.operands
        is_sparse = mnemonic.startswith(("v_smfmac", "v_swmmac"))
        info.src_ab = operands[1] | operands[2] | (operands[3] if is_sparse else 0)
        info.src_c = operands[0 if is_sparse else 3]
    if len(instruction.operations) == 2:
        x_vgprs, y_vgprs = (
            [operand[0] if operand and operand[0] < AGPR_BASE else None for operand in operation]
            for operation in get_operand_registers(instruction)
        )
        if "vopd_source_parity" in get_applicable_rule_names(cpu):
            info.has_parity_hazard = has_source_parity_hazard(x_vgprs, y_vgprs)
        if mnemonic.endswith("_f64"):
            y_sources = y_vgprs[0 if "fmac" in instruction.operations[1].mnemonic else 1 :]
            info.f64_vopd_y_reads = build_bit_set(vgpr for vgpr in y_sources if vgpr is not None)
    if info.is_valu or _STORE.match(mnemonic):
        info.windows = tuple(
            window
            for member in get_member_processors(cpu)
            for window in _create_windows(info, member, has_inline_asm)
            if window.registers and window.length and window.rule in get_applicable_rule_names(member)
        )
    return info


def _count_wait_states(instruction: AsmInstruction) -> int:
    if instruction.mnemonic == "s_nop":
        count = re.fullmatch(r"0x[0-9a-f]{1,4}|[1-9]\d{0,4}", instruction.operand_text)
        return 1 + (int(count[0], 0) if count else 0)
    return int(instruction.mnemonic != "s_delay_alu")


def _create_windows(producer: HazardInfo, cpu: str, has_inline_asm: bool) -> Iterator[Window]:
    """The windows that `producer` opens on `cpu`. The caller drops those of rules that `cpu` lacks."""
    instruction, vector_results = producer.instruction, producer.writes & _VECTOR_REGISTERS
    if not producer.is_valu:
        yield _create_store_window(producer, cpu)
    elif instruction.mnemonic.startswith(("v_mfma", "v_smfmac")):
        yield from _create_mfma_windows(producer, cpu)
    elif producer.is_matrix:
        yield from _create_wmma_windows(producer, cpu)
    else:
        if instruction.kind is InstructionClass.TRANSCENDENTAL and "f64" not in instruction.mnemonic:
            yield _create_trans_window(producer)
        if producer.is_dpp:
            yield Window("vopd_dpp_read", vector_results, _VOPD_DPP_WAIT_STATES, _get_vopd_dpp_distance)
        if _shifts_result(instruction):
            yield Window("dst_sel_forwarding", vector_results, 1, lambda consumer, _: consumer.is_valu)
        if has_inline_asm:
            yield _create_valu_result_window(producer, cpu)


def _get_vopd_dpp_distance(consumer: HazardInfo, pending: int) -> int:
    is_vopd = len(consumer.instruction.operations) == 2
    return _VOPD_DPP_WAIT_STATES if is_vopd and consumer.reads & pending else 0


def _shifts_result(instruction: AsmInstruction) -> bool:
    """Whether SDWA or `op_sel` selects a part of the destination. `op_sel` has the destination's bit last."""
    if "_sel:" not in instruction.text or instruction.mnemonic.startswith(("v_pk_", "v_fma_mix", "v_dot")):
        return False
    if op_sel := _OP_SEL.search(instruction.text):
        is_byte_select = re.match("v_cvt_sr_[bf][fp]8_f32", instruction.mnemonic) is not None
        return "1" in op_sel[1].split(",")[-2 if is_byte_select else -1 :]
    return re.search("dst_sel:(BYTE|WORD)", instruction.text) is not None


def _create_trans_window(trans: HazardInfo) -> Window:
    def get_distance(consumer: HazardInfo, pending: int) -> int:
        overlap = consumer.reads & trans.writes | consumer.writes & trans.reads
        is_trans = consumer.instruction.kind is InstructionClass.TRANSCENDENTAL
        return consumer.is_valu and not is_trans and bool(overlap & pending)

    registers = (trans.reads | trans.writes) & _VECTOR_REGISTERS
    return Window("trans_coexecution", registers, 1, get_distance, counts_valu_only=True)


def _create_valu_result_window(valu: HazardInfo, cpu: str) -> Window:
    """The wait states of gfx9 between a VALU result and its reader."""
    is_cdna3 = cpu.startswith(_CDNA3_AND_LATER)
    is_trans = valu.instruction.kind is InstructionClass.TRANSCENDENTAL
    is_dot = valu.instruction.mnemonic.startswith("v_dot") and (is_cdna3 or cpu == "gfx90a")

    def get_distance(consumer: HazardInfo, pending: int) -> int:
        mnemonic, kind = consumer.instruction.mnemonic, consumer.instruction.kind
        vectors = consumer.reads & pending & _VECTOR_REGISTERS
        scalars = consumer.reads & pending & ~_VECTOR_REGISTERS & ~_EXEC
        is_vector_memory = kind in (InstructionClass.VECTOR_LOAD, InstructionClass.VECTOR_STORE)
        is_lane_access = mnemonic.startswith(("v_readlane", "v_writelane"))
        is_dot_chain = (
            is_dot
            and mnemonic == valu.instruction.mnemonic
            and not vectors & (consumer.operands[1] | consumer.operands[2])
        )
        reads_vgpr = vectors & _VGPRS
        reads_lane = mnemonic.startswith(("v_readlane", "v_readfirstlane"))
        is_permlane = mnemonic.startswith("v_permlane")
        requirements = (
            (5, pending & _EXEC and consumer.is_dpp),
            (5, scalars and is_vector_memory),
            (4, pending & _EXEC and (consumer.is_matrix or is_permlane)),
            (4, pending & _EXEC and is_cdna3 and (is_lane_access or reads_lane)),
            (4, is_lane_access and scalars & consumer.operands[2]),
            (4, scalars & _VCC and mnemonic.startswith("v_div_fmas")),
            (3, vectors and is_dot and not is_dot_chain and not consumer.is_matrix),
            (2, (reads_vgpr if cpu == "gfx908" else vectors) and consumer.is_matrix and not is_dot),
            (2, vectors and (consumer.is_dpp or is_permlane)),
            (2, scalars and is_cdna3 and consumer.is_valu),
            (1, vectors and is_cdna3 and reads_lane),
            (1, vectors and is_cdna3 and is_trans and kind is InstructionClass.VALU),
        )
        return next((distance for distance, applies in requirements if applies), 0)

    return Window("inline_asm_valu_result", valu.writes, _MAX_VALU_RESULT_WAIT_STATES, get_distance)


def _create_store_window(store: HazardInfo, cpu: str) -> Window:
    is_buffer = "buffer" in store.instruction.mnemonic
    data = store.operands[0 if is_buffer else 2 if store.writes else 1]
    has_sgpr_offset = is_buffer and bool(store.operands[3])
    length = 1 + cpu.startswith(_CDNA3_AND_LATER) - has_sgpr_offset if data.bit_count() > 2 else 0
    return Window(
        "store_data_overwrite",
        data,
        length,
        lambda consumer, pending: length if consumer.is_valu and consumer.writes & pending else 0,
    )


def _create_mfma_windows(mfma: HazardInfo, cpu: str) -> Iterator[Window]:
    required = get_mfma_wait_states(mfma.instruction.text.lower(), cpu)

    def get_overlap_distance(consumer: HazardInfo) -> int:
        is_xdl = is_xdl_mfma(consumer.instruction.mnemonic, cpu)
        return required.xdl_src_c if is_xdl else required.other_src_c

    def get_result_distance(consumer: HazardInfo, pending: int) -> int:
        if not consumer.is_matrix:
            read = required.valu_read if consumer.is_valu else required.memory_read
            return max(
                read if consumer.reads & pending else 0, required.write if consumer.writes & pending else 0
            )
        if consumer.src_ab & pending:
            return required.src_ab
        if not consumer.src_c & pending:
            return 0
        return required.same_src_c if consumer.src_c == mfma.writes else get_overlap_distance(consumer)

    def get_opcode_distance(consumer: HazardInfo, pending: int) -> int:
        is_other_opcode = consumer.instruction.mnemonic != mfma.instruction.mnemonic
        return get_overlap_distance(consumer) if is_other_opcode and consumer.src_c == mfma.writes else 0

    def get_src_c_distance(consumer: HazardInfo, pending: int) -> int:
        return required.src_c_write if not consumer.is_matrix and consumer.writes & pending else 0

    yield Window("mfma_result_access", mfma.writes, max(required), get_result_distance)
    overlap_length = max(required.xdl_src_c, required.other_src_c)
    yield Window("mfma_accumulator_opcode", mfma.writes, overlap_length, get_opcode_distance)
    yield Window("mfma_src_c_overwrite", mfma.src_c & ~mfma.writes, required.src_c_write, get_src_c_distance)


def _create_wmma_windows(wmma: HazardInfo, cpu: str) -> Iterator[Window]:
    slots = count_wmma_coexecution_slots(wmma.instruction.text.lower(), cpu)

    def get_write_distance(consumer: HazardInfo, pending: int) -> int:
        return slots if consumer.is_valu and not consumer.is_matrix and consumer.writes & pending else 0

    def get_distance(consumer: HazardInfo, pending: int) -> int:
        if consumer.is_matrix:
            return slots + 1 if consumer.src_ab & wmma.writes & pending else 0
        reads_result = consumer.is_valu and consumer.reads & wmma.writes & pending
        return slots if reads_result else get_write_distance(consumer, pending)

    if slots:
        registers = wmma.writes | wmma.src_ab
        yield Window("wmma_coexecution", registers, slots + 1, get_distance, counts_valu_only=True)
        src_c = wmma.src_c & ~registers
        yield Window("wmma_src_c_overwrite", src_c, slots, get_write_distance, counts_valu_only=True)
