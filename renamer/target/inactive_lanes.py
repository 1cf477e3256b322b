"""Instructions that access inactive lanes. LLVM's descriptors do not record this."""

import re
from functools import cache

from renamer.mir import Instruction
from renamer.support.patterns import compile_lazily
from renamer.target.instr_info import INLINE_ASM

# Opcodes and assembly mnemonics are alike enough to share these.
_FAMILIES = (
    r"V_(?:READ|WRITE)LANE",
    r"V_PERMLANE",
    r"V_(?:MFMA|SMFMAC|WMMA|SWMMAC)",
    r"V_CVT_SCALE_PK",  # takes its scale from another lane
    r"(?:LOAD|READ)\w*_TR\d*_",  # transposing loads
    r"DS_BPERMUTE_FI",
    r"DS_(?:GWS|ORDERED_COUNT)",
    r"V_INTERP|DS_(?:PARAM|DIRECT)_LOAD",  # these work on whole quads
    r"IMAGE_GET_LOD|IMAGE_(?:SAMPLE|GATHER4)(?!(?:_C)?_(?:L|LZ|D|CD)(?![A-Z]))",  # implicit derivatives
)
_PSEUDOS = (r"SI_SPILL_S32_TO_VGPR|SI_RESTORE_S32_FROM_VGPR", r"V_SET_INACTIVE", r"WWM|STRICT_WQM")
_ASM_ONLY = (r"exec|v_cmpx", r"fi\s*:\s*1", r"s_(?:swap_?pc|set_?pc|call)")
_OPCODE = compile_lazily("|".join(_FAMILIES + _PSEUDOS))
_DPP8_FETCH_INACTIVE = 0xEA


def ignores_exec(instruction: Instruction) -> bool:
    """Whether it may read or write inactive lanes of its vector operands."""
    result = _classify_by_opcode(instruction.opcode)
    if result is not None:
        return result
    operands = instruction.operands
    if instruction.opcode in INLINE_ASM:
        writes_exec = any(operand.is_def and "$exec" in operand.text for operand in operands)
        return writes_exec or any(_compile_asm_pattern().search(operand.text) for operand in operands[:1])
    fetch_inactive = next((operand.value for operand in reversed(operands) if not operand.is_implicit), None)
    return fetch_inactive in (1, _DPP8_FETCH_INACTIVE)


@cache
def _classify_by_opcode(opcode: str) -> bool | None:
    """None where the operands decide. Only encoded DPP opcodes have an `fi` operand; it comes last."""
    if opcode in INLINE_ASM or re.search(r"_dpp8|_dpp\w*_gfx1", opcode):
        return None
    return _OPCODE.search(opcode) is not None


@cache
def _compile_asm_pattern() -> re.Pattern[str]:
    return re.compile("|".join(_FAMILIES + _ASM_ONLY), re.IGNORECASE)
