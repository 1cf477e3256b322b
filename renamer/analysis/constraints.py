"""The constraints on each web's register. Requires `build_webs`."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter

from renamer.analysis.exec_mask import BlockExecStates
from renamer.analysis.slot_indexes import SlotIndexes
from renamer.analysis.unmodelled_hazards import constrain_unmodelled_hazards
from renamer.analysis.webs import PinKind, Web
from renamer.mir import (
    VECTOR_REGISTER_COUNT,
    Function,
    Instruction,
    OperandKind,
    get_register,
)
from renamer.mir.inline_asm import is_inline_asm, parse_inline_asm
from renamer.support.diagnostics import Diagnostic
from renamer.support.patterns import compile_lazily
from renamer.target import (
    Target,
    ignores_exec,
    is_call,
    is_known_opcode,
    is_return,
    preserved_by_mask,
    register_limit,
    reserved_registers,
)

_ACCESSES = attrgetter("accesses")
_ALL_REGISTERS = range(VECTOR_REGISTER_COUNT)
_ASYNCHRONOUS_ASM = compile_lazily("mfma|wmma|load|ds_|atomic|image_")
_INDIRECT = compile_lazily(r"v_movrel|v_swaprel|s_set_gpr_idx_(on|idx|mode)", re.IGNORECASE)


def find_frozen_registers(function: Function, lanes: dict[int, BlockExecStates]) -> dict[int, str]:
    """Return the registers that no value may enter or leave, each with the reason.

    Their contents are observable in lanes, or at times, that liveness does not model.
    """
    frozen = dict.fromkeys(sorted(reserved_registers(function)), "is reserved")
    for block in function.blocks:
        state, after = lanes[block.number]
        for index, instruction in enumerate(block.instructions):
            if _may_reach_unnamed_registers(instruction.opcode):
                frozen.update(_find_implicit_registers(instruction))
            reason = None
            if state.whole_wave and not instruction.is_debug:
                reason = "is used in whole-wave mode"
            elif state.divergent and ignores_exec(instruction):
                reason = f"is used by {instruction.opcode}, which accesses inactive lanes"
            if reason:
                frozen.update(
                    (number, reason) for number in _get_register_numbers(instruction) if number not in frozen
                )
            state = after.get(index, state)
    return frozen


def constrain_webs(
    webs: Sequence[Web], function: Function, target: Target, steps: SlotIndexes, frozen: dict[int, str]
) -> None:
    """Fill in each web's alignment, limit, clobbers, hint and pin."""
    instructions = {block.number: block.instructions for block in function.blocks}
    calls = list(_find_calls(function, steps))
    has_limits = target.generation >= 11
    for web in webs:
        for number in range(web.home, web.home + web.width) if frozen else ():
            if number in frozen:
                web.pin = f"its register {frozen[number]}"
        for segment in web.segments if calls else ():
            _add_call_clobbers(web, segment.start, segment.end, calls)
        for segment in filter(_ACCESSES, web.segments):
            for index, position, register in segment.accesses:
                instruction = instructions[segment.block][index]
                operand = instruction.operands[position]
                if register.width > 1 and target.aligned_tuples:
                    web.alignment = 2
                if has_limits and not web.is_agpr:
                    # The limit of the web's last register follows from that of this operand's.
                    above = web.home + web.width - register.numbers.stop
                    web.limit = min(web.limit, register_limit(instruction, position, target) + above)
                if _may_fix_operands(instruction.opcode):
                    web.pin = _find_fixed_reason(instruction, position) or web.pin
                elif instruction.opcode == "COPY":
                    banks = {
                        operand.register and operand.register.bank for operand in instruction.operands[:2]
                    }
                    web.has_hint |= len(banks) == 1
                if operand.is_def and not operand.is_implicit and "renamable" not in operand.flags:
                    web.pin = web.pin or f"{instruction.opcode} defines it without `renamable`"
        if web.clobbered >> web.home & (1 << web.width) - 1:
            web.pin = web.pin or "it is live across a call in a register that the call may clobber"
    constrain_unmodelled_hazards(webs, function, target)
    for web in webs:
        if web.segments[0].start == 1 and not web.pin:
            web.pin = Diagnostic(PinKind.LIVE_IN, "it is live into the function")


def _get_register_numbers(instruction: Instruction) -> Iterator[int]:
    for operand in instruction.operands:
        if operand.register:
            yield from operand.register.numbers


@cache
def _may_reach_unnamed_registers(opcode: str) -> bool:
    return opcode.startswith("INLINEASM") or bool(_INDIRECT.match(opcode))


def _find_implicit_registers(instruction: Instruction) -> dict[int, str]:
    """Return the registers that `instruction` accesses without an operand, or asynchronously."""
    if not is_inline_asm(instruction):
        names_tuple = any(
            operand.is_implicit and operand.register and operand.register.unit_mask
            for operand in instruction.operands
        )
        return {} if names_tuple else dict.fromkeys(_ALL_REGISTERS, f"may be indexed by {instruction.opcode}")
    asm = parse_inline_asm(instruction)
    text = "\n".join(asm.statements)
    if _INDIRECT.search(text):
        return dict.fromkeys(_ALL_REGISTERS, "may be indexed by inline asm")
    found = {}
    if _ASYNCHRONOUS_ASM.search(text):
        found = dict.fromkeys(
            _get_register_numbers(instruction), "is used by inline asm for which llc inserts no wait"
        )
    for name in asm.named_registers:
        found.update(dict.fromkeys(get_register(f"${name}").numbers, "is named in inline asm"))
    return found


@cache
def _may_fix_operands(opcode: str) -> bool:
    return (
        is_call(opcode) or is_return(opcode) or opcode.startswith("INLINEASM") or not is_known_opcode(opcode)
    )


def _find_fixed_reason(instruction: Instruction, position: int) -> str | None:
    operand = instruction.operands[position]
    if is_inline_asm(instruction):
        is_free = (
            position in parse_inline_asm(instruction).allocatable_operands and "renamable" in operand.flags
        )
        return None if is_free else "inline asm needs it in this register"
    if is_call(instruction.opcode) or is_return(instruction.opcode):
        return f"the calling convention fixes it at {instruction.opcode}"
    return (
        f"it is an implicit operand of {instruction.opcode}, which is unknown"
        if operand.is_implicit
        else None
    )


def _find_calls(function: Function, steps: SlotIndexes) -> Iterator[tuple[int, int]]:
    """Yield the read slot of each call, and the bit set of the registers that it clobbers."""
    for block in function.blocks:
        for number in steps.of_block[block.number]:
            for index in steps.all[number].indices:
                instruction = block.instructions[index]
                if _may_fix_operands(instruction.opcode):
                    masks = [
                        operand.text
                        for operand in instruction.operands
                        if operand.kind is OperandKind.REGISTER_MASK
                    ]
                    if masks or is_call(instruction.opcode):
                        yield 2 * number, _get_clobbered_registers(masks[0] if masks else "")


@cache
def _get_clobbered_registers(mask: str) -> int:
    preserved = preserved_by_mask(mask)
    return sum(1 << number for number in _ALL_REGISTERS if number not in preserved)


def _add_call_clobbers(web: Web, start: int, end: int, calls: list[tuple[int, int]]) -> None:
    for _, clobbered in calls[bisect_left(calls, (start,)) : bisect_left(calls, (end - 1,))]:
        web.clobbered |= clobbered
