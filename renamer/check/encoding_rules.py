"""Whether a processor can encode an instruction whose opcode, operand order or register banks changed."""

import re
import struct
from collections.abc import Iterator
from functools import cache

from renamer.check.canonical_forms import CanonicalForm, get_canonical_form
from renamer.mir import Bank, Instruction, Operand
from renamer.support.patterns import compile_lazily
from renamer.target import Target
from renamer.target.instr_info import get_descriptor

Violation = tuple[str, str, str, int]
"""The rule, the cause, what was expected, and the operand index."""

_VGPR, _AGPR = frozenset({Bank.VGPR}), frozenset({Bank.AGPR})
_ANY_BANK = _VGPR | _AGPR
_INLINE_FLOATS = (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0)
_VECTOR_MEMORY = (
    r"(GLOBAL|FLAT|SCRATCH|BUFFER)_{}_([US]?(BYTE|SHORT)|DWORD(X\d)?)(_(S[A-Z]+|OFFSET|[A-Z]+EN))?"
)
_PLAIN_LOAD = compile_lazily(rf"DS_READ(2|2ST64)?_[BUI]\d+(_gfx9)?|{_VECTOR_MEMORY.format('LOAD')}")
_PLAIN_STORE = compile_lazily(rf"DS_WRITE_B\d+(_gfx9)?|{_VECTOR_MEMORY.format('STORE')}(_exact)?")


def get_legal_banks(opcode: str, index: int, target: Target) -> frozenset[Bank] | None:
    """Return the vector banks that operand `index` accepts, or None if they are not known."""
    if opcode in ("COPY", "IMPLICIT_DEF", "KILL") or opcode.startswith(("AV_MOV_", "SI_SPILL_AV")):
        return _ANY_BANK
    if re.match(r"SI_SPILL_[VA]\d", opcode):
        return _VGPR if opcode.startswith("SI_SPILL_V") else _AGPR
    if opcode.startswith("V_ACCVGPR_"):
        return _VGPR if ("WRITE" if index else "READ") in opcode else _AGPR
    if opcode.startswith(("V_MFMA", "V_SMFMAC")) and index in (1, 2):
        return _ANY_BANK
    if opcode.startswith("V_MFMA") and index in (0, 3):
        return _VGPR if "_vgprcd" in opcode else _AGPR
    data_index = 1 if _PLAIN_STORE.fullmatch(opcode) and opcode.startswith(("DS", "GLOBAL", "FLAT")) else 0
    is_plain_access = _PLAIN_LOAD.fullmatch(opcode) or _PLAIN_STORE.fullmatch(opcode)
    return _ANY_BANK if is_plain_access and index == data_index and target.unified_file else None


def is_available(opcode: str, target: Target) -> bool:
    """Return whether `target` has `opcode`, given that it has another opcode with the same effect."""
    generation, is_gfx1250 = target.generation, target.cpu.startswith("gfx125")
    conditions = {
        r"V_MFMA.*_vgprcd|V_ACCVGPR_MOV": target.unified_file,
        r"V_ACCVGPR|AV_MOV|SI_SPILL_A\d": target.has_agprs,
        r"V_MOV_B64_e": is_gfx1250 or target.cpu.startswith(("gfx94", "gfx95", "gfx9-4")),
        r"V_SUBREV_U16|V_\w+_CO_U32_e32|V_(?!CMP|CVT)\w+_[IUB]16\w*_e32": generation == 9,
        r"V_FMAC_F64": target.unified_file or is_gfx1250,
        r"V_FMAC_F32": generation > 9 or target.has_agprs or target.cpu == "gfx906",
        r"V_MUL_LEGACY_F32_e32": not target.unified_file,
        r"V_(ADD|MUL|MIN|MAX)_F64_e32": False,
        r"S_WAITCNT(_soft)?$": generation < 12,
        r"S_WAITCNT_": generation in (10, 11),
        r"S_WAIT_(ASYNC|TENSOR|X)CNT": is_gfx1250,
        r"S_WAIT_(BVH|SAMPLE|EXP)CNT": generation >= 12 and not is_gfx1250,
        r"S_WAIT_": generation >= 12,
    }
    return next((condition for pattern, condition in conditions.items() if re.match(pattern, opcode)), True)


def check_opcode(instruction: Instruction, target: Target) -> Iterator[Violation]:
    """Check an opcode that the counterpart, if there is one, does not have."""
    opcode = instruction.opcode
    explicit_count = sum(not operand.is_implicit for operand in instruction.operands)
    if not is_available(opcode, target) or explicit_count not in get_descriptor(opcode).forms:
        yield "encoding", f"{target.cpu} has no {opcode} with these operands", "another opcode", 0
    form = get_canonical_form(instruction)
    is_literal_illegal = opcode.endswith("_e64") and (target.generation < 10 or "F64" in opcode)
    for index in _get_sources(form):
        operand = instruction.operands[index]
        if opcode.startswith(("V_ACCVGPR", "AV_MOV")):
            is_register = operand.register and operand.register.is_vector
            is_inline = _is_inline_constant(operand, "B32") and not re.search("READ|GPR_MOV", opcode)
            if not (is_inline or (is_register and opcode.startswith("V_"))):
                yield "encoding", f"{opcode} does not accept this source", "an inline constant", index
        elif is_literal_illegal and not operand.register and not _is_inline_constant(operand, opcode):
            yield "encoding", "the e64 encoding has no literal", "an inline constant", index


def check_sources(old: Instruction, new: Instruction, target: Target) -> Iterator[Violation]:
    """Check the sources and masks of the VALU instruction `new`. Its counterpart `old` is legal."""
    form = get_canonical_form(new)
    sources = _get_sources(form)
    if len(sources) > 1 and new.opcode.endswith("_e32"):
        register = new.operands[sources[1]].register
        if register is None or not register.is_vector:
            yield "encoding", "src1 of the e32 encoding must be a VGPR", "a VGPR", sources[1]
    for index in (form.order[position] for position in form.masks) if form else ():
        operand = new.operands[index]
        width = 2 if "null64" in operand.text else operand.register.width if operand.register else 0
        is_null = "null" in operand.text
        is_scalar = is_null or re.search(r"\$(sgpr|vcc|exec)", operand.text)
        if not operand.is_implicit and not (is_scalar and width == target.wave_size // 32):
            yield "encoding", "it is not a lane mask", f"{target.wave_size} bits of SGPRs", index
        elif is_null and target.generation < 10:
            yield "encoding", f"{target.cpu} has no null register", "an SGPR", index
    scalar_count = _count_scalar_sources(new)
    if scalar_count > _count_scalar_sources(old):
        literals = [new.operands[index] for index in sources if not new.operands[index].register]
        scalar_count += sum(not _is_inline_constant(operand, new.opcode) for operand in literals)
        if scalar_count > (2 if form and target.generation >= 10 else 1):
            yield "encoding", "its scalar sources exceed the constant bus limit", "fewer distinct SGPRs", 0


def _get_sources(form: CanonicalForm | None) -> list[int]:
    return sorted(form.order[position] for position in form.sources) if form else []


def _count_scalar_sources(instruction: Instruction) -> int:
    return len(
        {
            operand.register
            for operand in instruction.operands
            if operand.register and not operand.register.is_vector and not operand.is_def
            if not operand.is_implicit or operand.register.name.startswith(("$vcc", "$m0"))
        }
    )


def _is_inline_constant(operand: Operand, opcode: str) -> bool:
    """The last type in `opcode` is that of its sources."""
    source_type = "".join(re.findall(r"_([FIUB](?:16|32|64))", f"_{opcode}")[-1:])
    return operand.value is not None and operand.value in _get_inline_constants(source_type)


@cache
def _get_inline_constants(source_type: str) -> frozenset[int]:
    code = {"F16": "e", "F32": "f", "B32": "f", "I32": "f", "U32": "f", "F64": "d"}.get(source_type)
    floats = [struct.pack(f"<{code}", value) for value in _INLINE_FLOATS] if code else []
    patterns = (int.from_bytes(data, "little", signed=signed) for data in floats for signed in (False, True))
    return frozenset((*range(-16, 65), *patterns))
