"""Counters over final assembly. docs/cycle-model.md defines each."""

from functools import cache
from typing import Generic, NamedTuple, TypeVar

from renamer.asm.counters import MEMORY_COUNTERS
from renamer.asm.instructions import AsmInstruction
from renamer.support.patterns import compile_lazily
from renamer.target.instruction_classes import InstructionClass
from renamer.target.issue_simulator import IssueInfo

Number = TypeVar("Number", int, float)

_MAY_BE_COUNTED = compile_lazily("mov|swap|dual|accvgpr|writelane|off")
_COPY = compile_lazily(
    r"(?:^|:: *)(?:v_(?:dual_|pk_)?(?:mov|swap)_b\d+(?:_e\d+)?\s+v[^,]+,\s*v[\d\[]"
    r"|s_mov_b\d+\s+s[^,]+,\s*s[\d\[])"
)
_AGPR_MOVE = compile_lazily(r"v_accvgpr_[^,]+,\s*[av][\d\[]")
_SPILL = compile_lazily(
    r"v_writelane_b32.*,\s*\d+$|(?:scratch_(?:load\S+\s+[^,]+,|store\S+)|buffer_[^,]+,)\s*off,"
)
_NOP_OPERAND = compile_lazily(r"0x[0-9a-fA-F]{1,4}|0|[1-9]\d{0,4}")


class Counts(NamedTuple, Generic[Number]):
    """Integers if each instruction counts once, and floats if it is weighted by its block's frequency."""

    instructions: Number
    full_waits: Number
    nop_cycles: Number
    wait_states: Number
    vopd_pairs: Number
    copies: Number
    agpr_moves: Number
    spills: Number
    bank_conflicts: Number
    false_dependencies: Number
    clauses: Number
    clause_loads: Number
    clause_lengths: tuple[int, ...] = ()
    """Only in a function's static counts."""

    @property
    def mean_clause_length(self) -> float:
        return self.clause_loads / self.clauses if self.clauses else 0.0


COUNTER_NAMES = Counts._fields[:-1]
_NO_COUNTS = Counts[int]._make([*[0] * len(COUNTER_NAMES), ()])


def count_instruction(instruction: AsmInstruction, info: IssueInfo, has_bank_conflict: bool) -> Counts[int]:
    """The counters that do not depend on other instructions."""
    kind, text = instruction.kind, instruction.text
    if kind is InstructionClass.NOP:
        return _create_counts(nop_cycles=info.issue, wait_states=count_wait_states(instruction))
    if kind is InstructionClass.WAIT:
        is_full = any(not allowed and counter in MEMORY_COUNTERS for counter, allowed in info.waits)
        return _create_counts(full_waits=int(is_full))
    is_load = kind is InstructionClass.VECTOR_LOAD or kind is InstructionClass.SCALAR_LOAD
    if not (is_load or has_bank_conflict or _MAY_BE_COUNTED.search(text)):
        return _create_counts()
    return _create_counts(
        vopd_pairs=len(instruction.operations) - 1,
        copies=len(_COPY.findall(text)),
        agpr_moves=int(_AGPR_MOVE.match(text) is not None),
        spills=int(_SPILL.match(text) is not None),
        bank_conflicts=int(has_bank_conflict),
        clause_loads=int(is_load),
    )


def count_wait_states(nop: AsmInstruction) -> int:
    operand = _NOP_OPERAND.fullmatch(nop.operand_text)
    return 1 + int(operand[0], 0) if operand else 1


@cache
def _create_counts(**values: int) -> Counts[int]:
    return _NO_COUNTS._replace(instructions=1, **values)  # type: ignore[arg-type]
