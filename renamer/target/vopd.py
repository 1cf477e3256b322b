"""Which two VALU instructions llc can issue as one on gfx11 and later, in wave32.

The rules are those of the VOPD encoding. gfx1250 forms further pairs as VOPD3, which are not predicted.
"""

from collections.abc import Sequence
from typing import NamedTuple

from renamer.mir import Bank, Instruction, Operand
from renamer.support.patterns import compile_lazily
from renamer.target.instr_info import get_named_operand, get_named_operand_index
from renamer.target.processors import Target
from renamer.target.register_banks import BANK_COUNT

_X_OR_Y_OPCODE = compile_lazily(
    r"COPY|V_FMA(AK|MK)_F32|V_FMA_F32_e64"
    r"|V_((FMAC|MUL|ADD|SUB|SUBREV|MUL_LEGACY|MAX|MIN)_F32|MOV_B32|CNDMASK_B32|DOT2C_F32_B?F16)_e(32|64)"
)
_Y_ONLY_OPCODE = compile_lazily(r"V_(ADD_U32|LSHLREV_B32|AND_B32)_e(32|64)")
_GFX1250_Y_ONLY_OPCODE = compile_lazily(
    r"V_((ADD|SUB)_U32|LSH[LR]REV_B32|(ASHRREV|MIN|MAX)_I32)_e(32|64)",
)
_MODIFIERS = ("src0_modifiers", "src1_modifiers", "src2_modifiers", "clamp", "omod")
_INLINE_CONSTANTS = frozenset(range(-16, 65)) | {
    sign * (1 << 31) + bits
    for sign in (-1, 0, 1)
    for bits in (0x3F000000, 0x3F800000, 0x40000000, 0x40800000)
}
_MAX_SCALAR_OPERANDS = 2
_SLOT_MODULI = (2, BANK_COUNT, BANK_COUNT, 2)


class VopdComponent(NamedTuple):
    can_be_first: bool
    sources: tuple[int | None, ...]
    """The operand indices of src0, src1 and src2 in the final encoding; None where it is no VGPR."""
    scalars: frozenset[str]
    literals: frozenset[str]
    reads_vcc: bool
    shares_source_bank: bool
    """If both halves have this, their src0 may be in one bank: two moves, from gfx12 on."""


def get_vopd_component(instruction: Instruction, target: Target) -> VopdComponent | None:
    """None if `instruction` cannot be a VOPD component, once llc has shrunk it to its 32-bit encoding.

    For a copy of a tuple, the result describes each of its moves.
    """
    opcode, operands = instruction.opcode, instruction.operands
    y_only = _GFX1250_Y_ONLY_OPCODE if target.cpu.startswith("gfx125") else _Y_ONLY_OPCODE
    can_be_first = _X_OR_Y_OPCODE.fullmatch(opcode) is not None
    if not target.has_vopd or instruction.is_bundled or not (can_be_first or y_only.fullmatch(opcode)):
        return None
    inputs = _get_shrunk_sources(instruction) if operands and _is_vgpr(operands[0]) else None
    if inputs is None:
        return None
    others = [operands[index] for index in inputs if not _is_vgpr(operands[index])]
    sources = [index if _is_vgpr(operands[index]) else None for index in inputs]
    return VopdComponent(
        can_be_first,
        (*sources, None, None)[:3],
        frozenset(operand.register.name for operand in others if operand.register),
        frozenset(operand.text for operand in others if _is_literal(operand)),
        "CNDMASK" in opcode,
        target.generation >= 12 and len(inputs) == 1,
    )


def _get_shrunk_sources(instruction: Instruction) -> list[int] | None:
    """The operand indices of the sources as si-shrink-instructions orders them, or None if it cannot."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == "COPY":
        return [1]
    if opcode in ("V_FMAAK_F32", "V_FMAMK_F32"):
        return [1, 2, 3]
    if any((modifier := get_named_operand(instruction, name)) and modifier.value for name in _MODIFIERS):
        return None
    indices = (get_named_operand_index(instruction, name) for name in ("src0", "src1", "src2"))
    inputs = [index for index in indices if index is not None]
    if len(inputs) < 2:
        return inputs or None
    if "CNDMASK" in opcode:
        is_vcc = len(inputs) == 2 or "$vcc" in operands[inputs.pop()].text
        return inputs if is_vcc and _is_vgpr(operands[inputs[1]]) else None
    if opcode == "V_FMA_F32_e64" and _is_vgpr(operands[inputs[2]]):  # it may become V_FMAMK_F32
        factors = sorted(inputs[:2], key=lambda index: _is_literal(operands[index]))
        return [*factors, inputs[2]] if _is_literal(operands[factors[1]]) else None
    if opcode == "V_FMA_F32_e64" and not _is_literal(operands[inputs[2]]):  # nor V_FMAAK_F32
        return None
    if not _is_vgpr(operands[inputs[1]]) and "REV_B32" not in opcode:
        inputs[:2] = inputs[1::-1]
    return inputs if _is_vgpr(operands[inputs[1]]) else None


def can_pair_opcodes(first: VopdComponent, second: VopdComponent) -> bool:
    """llc counts VCC once for each component that reads it."""
    literal_count = len(first.literals | second.literals)
    scalar_count = len(first.scalars | second.scalars) + first.reads_vcc + second.reads_vcc
    return (
        (first.can_be_first or second.can_be_first)
        and literal_count <= 1
        and literal_count + scalar_count <= _MAX_SCALAR_OPERANDS
    )


def count_slot_conflicts(first: Sequence[int | None], second: Sequence[int | None], target: Target) -> int:
    """The operand slots that prevent a pair. `first` and `second` list the VGPRs of vdst and src0 to src2.

    vdst and src2 must differ in parity, src0 and src1 in bank. gfx1250 can read one VGPR for both.
    """
    count = 0
    for x, y, modulus in zip(first, second, _SLOT_MODULI, strict=False):
        if x is not None and y is not None and (x - y) % modulus == 0:
            count += x != y or modulus != BANK_COUNT or not target.cpu.startswith("gfx125")
    return count


def has_source_parity_hazard(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    """Whether a pair is an instance of the hazard rule `vopd_source_parity`, on a target that has the rule.

    `first` and `second` list the VGPRs of vdst, src0 and src1, or None.
    """
    return any(
        x is not None and y is not None and x != y and (x - y) % 2 == 0
        for x, y in zip(first[1:3], second[1:3], strict=False)
    )


def _is_vgpr(operand: Operand) -> bool:
    register = operand.register
    return register is not None and register.bank is Bank.VGPR and not register.half


def _is_literal(operand: Operand) -> bool:
    return operand.register is None and operand.value not in _INLINE_CONSTANTS
