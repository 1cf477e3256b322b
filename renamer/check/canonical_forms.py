"""One canonical form for the encodings and operand orders of a vector operation.

`V_SUBREV_F32_e32 a, b` and `V_SUB_F32_e64 0, b, 0, a, 0, 0` have the same form, and so do the AGPR and VGPR
variants of an MFMA. An opcode that is not listed here is equivalent only to itself.
"""

import re
from functools import cache
from typing import NamedTuple

from renamer.mir import Instruction
from renamer.support.patterns import compile_lazily
from renamer.target import is_known_opcode

_COMPARE_TYPE = r"[FIU](?:16|32|64)"
_FAMILIES = (
    # The operation, its number of data sources, and whether the first two commute.
    (r"(ADD|MUL)_F(16|32|64)|MUL_LEGACY_F32|(MIN|MAX)_([IU](16|32)|(NUM_)?F(16|32|64))", 2, True),
    (r"(AND|OR|XOR|XNOR)_B32|ADD_(U16|U32|CO_U32)|ADDC_U32|PK_(ADD|MUL)_F(16|32)", 2, True),
    (r"MUL_(HI_)?(I32_I24|U32_U24)|MUL_LO_U(16|32)|MUL_HI_[IU]32", 2, True),
    (rf"CMP_(EQ|NE|LG|NEQ|NLG|O|U)_{_COMPARE_TYPE}", 2, True),
    (r"(FMAC|MAC|FMA|MAD)_F32|(FMAC|FMA)_F64|FMAC_F16|PK_FMA_F(16|32)", 3, True),
    (r"MAD_(I32_I24|U32_U24|I64_I32|U64_U32)|ADD3_U32|(OR3|XOR3|AND_OR)_B32", 3, True),
    (rf"SUB_(F16|F32|U16|U32|CO_U32)|SUBB_U32|CMP_N?L[TE]_{_COMPARE_TYPE}", 2, False),
    (r"CNDMASK_B32|(LSHL|LSHR|ASHR)REV_[BI](16|32)", 2, False),
    (r"DIV_SCALE_F(32|64)", 3, False),
    (rf"MOV_B32|(NOT|BFREV|FFBL)_B32|FFBH_[IU]32|CVT_{_COMPARE_TYPE}_({_COMPARE_TYPE}|UBYTE\d)", 1, False),
    (r"(FRACT|TRUNC|CEIL|FLOOR|RNDNE|EXP|LOG|RCP|RCP_IFLAG|RSQ|SQRT|SIN|COS)_F(16|32|64)", 1, False),
)
_OPCODE = compile_lazily(r"V_(\w+?)(_t16|_fake16|_pseudo|_gfx11)?(_e32|_e64)?")
_MOVE = compile_lazily(r"V_ACCVGPR_(READ|WRITE|MOV)_B32(_e64)?|AV_MOV_B32_IMM_PSEUDO")
_WRITES_MASK = compile_lazily(r"CMP_|(ADD|SUB)_CO_|ADDC_|SUBB_|MAD_[IU]64|DIV_SCALE")
_READS_MASK = compile_lazily(r"CNDMASK|ADDC_|SUBB_")
_NEG_AND_ABS = 3
"""The other modifier bits select 16-bit halves. One of src0's applies to the result, so it cannot commute."""


class CanonicalForm(NamedTuple):
    operation: str
    """With the clamp and output modifiers, if any is set."""
    order: tuple[int, ...]
    """The operand indices: results, data sources, the mask source, then the other implicit operands."""
    sources: range
    """The indices in `order` of the data sources."""
    modifiers: tuple[int, ...]
    """For each data source. Empty if all are 0."""
    masks: tuple[int, ...]
    """The indices in `order` of the lane masks: a compare result, a carry or a condition."""
    is_commutative: bool


class _Family(NamedTuple):
    operation: str
    source_count: int
    is_commutative: bool
    is_reversed: bool
    is_e32: bool
    writes_mask: bool
    reads_mask: bool


def get_canonical_opcode(opcode: str) -> str:
    """Return `opcode` without the parts that only select a register bank or a tie."""
    if opcode.startswith("V_MFMA"):
        return opcode.replace("_vgprcd", "").replace("_mac", "")
    return re.sub(r"^SI_SPILL_(A|AV)(?=\d)", "SI_SPILL_V", opcode)


@cache
def _get_family(opcode: str) -> _Family | None:
    match = _OPCODE.fullmatch("V_MOV_B32" if _MOVE.fullmatch(opcode) else opcode)
    if match is None or not is_known_opcode(opcode):
        return None
    name, variant, encoding = match.groups("")
    operation = re.sub(r"^(SUBB?)REV|^(CMP_N?)G(?=[TE]_)", lambda part: part[1] or f"{part[2]}L", name)
    for pattern, source_count, is_commutative in _FAMILIES:
        if re.fullmatch(pattern, operation):
            masks = bool(_WRITES_MASK.match(operation)), bool(_READS_MASK.match(operation))
            is_reversed, is_e32 = operation != name, encoding == "_e32"
            operation = re.sub(r"^FMAC(?=_F(32|64))", "FMA", operation)  # the tie is checked apart
            return _Family(operation + variant, source_count, is_commutative, is_reversed, is_e32, *masks)
    return None


def get_canonical_form(instruction: Instruction) -> CanonicalForm | None:
    """Return None if `instruction` has no equivalent encodings, or if its operands are malformed."""
    family = _get_family(instruction.opcode)
    if family is None:
        return None
    operands = instruction.operands
    end = len(operands)
    while end and operands[end - 1].is_implicit:
        end -= 1
    vcc_def = vcc_use = None
    if family.is_e32 and (family.writes_mask or family.reads_mask):
        vcc = {
            operands[index].is_def: index
            for index in range(end, len(operands))
            if "$vcc" in operands[index].text
        }
        vcc_def, vcc_use = vcc.get(True), vcc.get(False)
    first = instruction.def_count
    # A unary opcode may have output modifiers but no source modifier, so its source must be a register.
    is_ambiguous = family.source_count == 1 and end - first > 1
    has_modifier = is_ambiguous and operands[first].register is None
    if has_modifier and operands[first + 1].register is None:
        return None
    layout = _get_layout(family, first, end, len(operands), vcc_def, vcc_use, has_modifier)
    if layout is None or not layout.immediates:
        return layout and layout.form
    values = [operands[index].value for index in layout.immediates]
    modifiers, controls = values[: layout.modifier_count], values[layout.modifier_count :]
    if None in values or (
        any((value or 0) & ~_NEG_AND_ABS for value in modifiers) and "PK_" not in family.operation
    ):
        return None
    if "MAC_" in instruction.opcode and any(modifiers[2:]):  # a tied accumulator takes no modifier
        return None
    if not any(values):
        return layout.form
    return layout.form._replace(
        operation=f"{family.operation}{controls if any(controls) else ''}",
        modifiers=tuple(value or 0 for value in modifiers) if any(modifiers) else (),
    )


class _Layout(NamedTuple):
    form: CanonicalForm
    immediates: tuple[int, ...]
    """The operand indices of the source modifiers, then of the output modifiers."""
    modifier_count: int


@cache
def _get_layout(
    family: _Family,
    first: int,
    end: int,
    count: int,
    vcc_def: int | None,
    vcc_use: int | None,
    has_modifier: bool,
) -> _Layout | None:
    """The explicit sources are the operands from `first` to `end`, of `count` in all."""
    explicit_masks = family.reads_mask and not family.is_e32
    if family.source_count > 1:
        has_modifier = not family.is_e32 and end - first - explicit_masks >= 2 * family.source_count
    stride = 1 + has_modifier
    sources = [first + stride * index + has_modifier for index in range(family.source_count)]
    controls = range(sources[-1] + 1 + explicit_masks, end)
    mask_source = [sources[-1] + 1] if explicit_masks else [] if vcc_use is None else [vcc_use]
    results = [*range(first), *([] if vcc_def is None else [vcc_def])]
    result_count = 1 + (family.writes_mask and not family.operation.startswith("CMP_"))
    if controls.start > end or len(results) != result_count or len(mask_source) != family.reads_mask:
        return None
    if family.is_e32 and (controls or (vcc_def is not None) != family.writes_mask):
        return None
    if family.is_reversed:
        sources.reverse()
    implicit = [index for index in range(end, count) if index not in (vcc_def, vcc_use)]
    source_indices = range(result_count, result_count + len(sources))
    masks = (*[result_count - 1] * family.writes_mask, *[source_indices.stop] * family.reads_mask)
    order = (*results, *sources, *mask_source, *implicit)
    form = CanonicalForm(family.operation, order, source_indices, (), masks, family.is_commutative)
    modifiers = [index - 1 for index in sources if has_modifier]
    return _Layout(form, (*modifiers, *controls), len(modifiers))
