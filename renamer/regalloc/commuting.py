"""Swaps src0 and src1 of a VALU instruction."""

from renamer.mir import Bank, Instruction
from renamer.mir.editor import FunctionEditor
from renamer.support.errors import IllegalMove
from renamer.support.patterns import compile_lazily
from renamer.target.instr_info import get_named_operand_index

_COMMUTATIVE = compile_lazily(
    r"V_((ADD|MUL|MUL_LEGACY|FMA|FMAC)_F32|(MIN|MAX)_[FIU]32|(AND|OR|XOR)_B32|ADD_U32)_e(32|64)"
)
_SUBTRACTION = compile_lazily(r"V_SUB(REV)?(_[FU]32_e(?:32|64))")


def get_commuted_opcode(instruction: Instruction) -> str | None:
    """The opcode that computes the same result from swapped sources, or None if they cannot be swapped."""
    index = get_named_operand_index(instruction, "src0")
    if index is None or instruction.is_bundled:
        return None
    source = instruction.operands[index].register
    if instruction.opcode.endswith("_e32") and not (source and source.bank is Bank.VGPR):
        return None  # src1 of the 32-bit encoding must be a VGPR
    if match := _SUBTRACTION.fullmatch(instruction.opcode):
        return f"V_SUB{'' if match[1] else 'REV'}{match[2]}"
    return instruction.opcode if _COMMUTATIVE.fullmatch(instruction.opcode) else None


def commute_operands(editor: FunctionEditor, instruction: Instruction) -> Instruction:
    """Swap src0 and src1 with their modifiers, or raise IllegalMove. Return the new instruction."""
    current = editor.get_current(instruction)
    opcode = get_commuted_opcode(current)
    if opcode is None:
        raise IllegalMove(f"cannot commute '{current}': no known encoding takes src0 and src1 swapped")
    operands = list(current.operands)
    for suffix in ("", "_modifiers"):
        first, second = (get_named_operand_index(current, f"src{number}{suffix}") for number in (0, 1))
        if first is not None and second is not None:
            operands[first], operands[second] = operands[second], operands[first]
    return editor.replace(current, current.replace(opcode=opcode, operands=operands))
