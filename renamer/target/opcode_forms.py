"""Other opcodes and register banks with which an instruction computes the same."""

from renamer.mir import Bank, Instruction, parse_operand
from renamer.support.patterns import compile_lazily
from renamer.target.instr_info import is_known_opcode
from renamer.target.processors import Target

_MEMORY_DATA = compile_lazily(
    r"(?:GLOBAL|SCRATCH|FLAT|BUFFER)_(?:LOAD_DWORD|(STORE_DWORD))(?!.*(?:LDS|TFE|ADDTID))|SI_SPILL_AV\d+_"
)
_FMAC = compile_lazily(r"V_FMAC_F(32|64)_e(32|64)")
_MFMA_ACCUMULATOR = 3


def accepts_either_bank(instruction: Instruction, index: int, target: Target) -> bool:
    """Whether operand `index` may be a VGPR or an AGPR, given `select_mfma_form`."""
    opcode = instruction.opcode
    if not target.unified_file:
        return False
    if opcode.startswith("V_MFMA"):
        return index <= _MFMA_ACCUMULATOR and is_known_opcode(_toggle_vgpr_form(opcode))
    if not (memory := _MEMORY_DATA.match(opcode)):
        return False
    # The address of a global or flat store comes before its data.
    return index == (bool(memory[1]) and opcode.startswith(("GLOBAL", "FLAT")))


def get_accumulator_index(instruction: Instruction) -> int | None:
    """The operand that must be in the same bank as the result."""
    return _MFMA_ACCUMULATOR if instruction.opcode.startswith("V_MFMA") else None


def select_mfma_form(instruction: Instruction) -> Instruction:
    """`instruction`, with the opcode for the bank of its result if it is an MFMA."""
    result = instruction.operands[0].register if instruction.opcode.startswith("V_MFMA") else None
    if result is None or (result.bank is Bank.VGPR) == ("_vgprcd" in instruction.opcode):
        return instruction
    return instruction.replace(opcode=_toggle_vgpr_form(instruction.opcode))


def _toggle_vgpr_form(opcode: str) -> str:
    return opcode.replace("_vgprcd", "") if "_vgprcd" in opcode else opcode.replace("_e64", "_vgprcd_e64")


def convert_to_three_address(instruction: Instruction, target: Target) -> Instruction | None:
    """The `V_FMA` for a `V_FMAC`, whose result need not overwrite its addend."""
    if not (fmac := _FMAC.fullmatch(instruction.opcode)):
        return None
    operands = list(instruction.operands)
    if fmac[2] == "32":
        if target.generation < 10 and operands[1].register is None:
            return None
        zero = parse_operand("0")
        operands[1:4] = zero, operands[1], zero, operands[2], zero, operands[3], zero, zero
    return instruction.replace(opcode=f"V_FMA_F{fmac[1]}_e64", operands=operands)
