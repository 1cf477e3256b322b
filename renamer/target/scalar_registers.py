"""Which SGPRs a function may be given, and the e64 forms that accept one in place of VCC."""

import re
import struct

from renamer.mir import Bank, Function, Instruction, Register, get_register, parse_operand
from renamer.mir.inline_asm import is_inline_asm, parse_inline_asm
from renamer.mir.registers import SGPR_BASE
from renamer.support.patterns import compile_lazily
from renamer.target.instr_info import count_explicit_operands, is_call
from renamer.target.processors import Target
from renamer.target.register_info import compute_register_usage

_GFX9_FREE_SGPRS = 58
"""With the special registers and the trap handler's, this many still allow 10 waves."""
_RDNA_FREE_SGPRS = 96
"""SGPRs do not limit occupancy from gfx10 on. The rest are left for llc's scavenger."""
_RESERVED_FIELDS = (
    *("scratchRSrcReg", "frameOffsetReg", "stackPtrOffsetReg"),
    *("sgprForEXECCopy", "longBranchReservedReg"),
)
_LLVM_22_FIELD = "isWholeWaveFunction"
"""An older llc cannot read a function that has it."""
_HAS_E64_FORM = compile_lazily(
    r"V_(?:CMP_(?:N?(?:[LG][TE]|EQ|LG)|NE|O|U)_(?P<type>[FIU](?:32|64))"
    r"|(?P<select>CNDMASK_B32)|(?:ADD_CO|SUB_CO|SUBREV_CO|ADDC|SUBB|SUBBREV)_U32)_e32"
)
_INLINE_INTEGERS = range(-16, 65)
_INLINE_F32 = struct.unpack("8i", struct.pack("8f", 0.5, -0.5, 1, -1, 2, -2, 4, -4))


def find_scalar_renaming_obstacle(function: Function, target: Target) -> str | None:
    """Why no SGPR of `function` may be renamed, or None."""
    if not function.is_entry:
        return "callers may rely on any SGPR"
    has_sgpr_hazards = target.generation >= 12 or (target.generation == 11 and target.wave_size == 64)
    is_padded = _LLVM_22_FIELD in function.info and "amdgpu-sgpr-hazard-wait" not in function.attributes
    if has_sgpr_hazards and not is_padded:
        return f"llc may not pad the SGPR hazards of {target.cpu}"
    for instruction in function.instructions():
        is_asm = is_inline_asm(instruction) and parse_inline_asm(instruction).statements
        if is_asm or is_call(instruction.opcode) or instruction.opcode.startswith(("S_MOVREL", "S_INDIRECT")):
            return f"{instruction.opcode} may access SGPRs that it does not name"
    return None


def compute_usable_sgprs(function: Function, target: Target) -> int:
    """The bit set of register numbers: the SGPRs in use, and others that cost no occupancy."""
    free_count = _GFX9_FREE_SGPRS if target.generation == 9 else _RDNA_FREE_SGPRS
    usable = 0 if "amdgpu-num-sgpr" in function.attributes else (1 << free_count) - 1
    for register in compute_register_usage(function).registers:
        if register.bank is Bank.SGPR:
            usable |= (1 << register.width) - 1 << register.index
    for field in _RESERVED_FIELDS:
        for index in re.findall(r"sgpr(\d{1,3})", str(function.info.get(field))):
            usable &= ~(1 << int(index))
    return usable << SGPR_BASE


def get_lane_mask_register(target: Target) -> Register:
    """The part of VCC that an e32 instruction accesses."""
    return get_register("$vcc_lo" if target.wave_size == 32 else "$vcc")


def has_e64_form(instruction: Instruction, target: Target) -> bool:
    """Whether `instruction` accesses VCC implicitly, and `convert_to_e64` can make that explicit."""
    if not (match := _HAS_E64_FORM.fullmatch(instruction.opcode)):
        return False
    source, source_type = instruction.operands[instruction.def_count], match["type"] or "B32"
    if source.register or source.value in _INLINE_INTEGERS:
        return True
    # Before gfx10 the e64 encoding has no literal.
    return source_type.endswith("32") and (target.generation >= 10 or source.value in _INLINE_F32)


def convert_to_e64(instruction: Instruction, masks: dict[int, Register], target: Target) -> Instruction:
    """The e64 form. `masks` gives registers for implicit VCC operands, by operand index."""
    match = _HAS_E64_FORM.fullmatch(instruction.opcode)
    assert match, "requires has_e64_form"
    explicit_count, zero = count_explicit_operands(instruction), parse_operand("0")
    defs, (first, second) = (
        list(instruction.operands[: instruction.def_count]),
        instruction.operands[instruction.def_count : explicit_count],
    )
    is_float = (match["type"] or "").startswith("F")
    sources = [zero, first, zero, second] if is_float or match["select"] else [first, second]
    implicit = []
    for index, operand in enumerate(instruction.operands[explicit_count:], explicit_count):
        if operand.register and operand.register.name.startswith("$vcc"):
            flags = [flag for flag in operand.flags if flag in ("dead", "undef")]
            register = masks.get(index) or get_lane_mask_register(target)
            explicit = parse_operand(" ".join([*flags, "renamable", register.name]), operand.is_def)
            (defs if operand.is_def else sources).append(explicit)
        else:
            implicit.append(operand)
    clamp = [zero] if is_float or not (match["type"] or match["select"]) else []
    return instruction._replace(def_count=len(defs)).replace(
        opcode=instruction.opcode.removesuffix("32") + "64", operands=[*defs, *sources, *clamp, *implicit]
    )
