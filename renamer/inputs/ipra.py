"""Reproduce the interprocedural register allocation (IPRA) of a direct compile.

A direct compile finishes each callee before it allocates the callers, and gives each call a mask of the
registers that the callee leaves intact. A stopped llc finishes nothing, so its callers assume the ABI's mask.
Here the callers are stopped before allocation, given the direct compile's masks, and then allocated.
"""

import re
from collections.abc import Callable, Iterable, Mapping

from renamer.inputs.calls import (
    CUSTOM_MASK,
    CallSite,
    find_call_sites,
    find_clobbered_registers,
    find_mask_violations,
    is_on_target,
)
from renamer.inputs.fixups import parse_llc_output
from renamer.inputs.ir_text import parse_ir_functions, sort_ir_definitions
from renamer.llvm import Llc
from renamer.llvm.register_usage import PRINT_REGISTER_USAGE, list_registers, parse_clobbered_registers
from renamer.mir import Function, Instruction, Module, parse, parse_operand
from renamer.support.patterns import compile_lazily
from renamer.target import Target, preserved_by_mask, target_of
from renamer.target.register_info import compute_register_usage, get_whole_wave_registers

_PROPAGATION_PASS = "reg-usage-propagation"
_REGISTER_CLASS_BITS = compile_lazily(r"class: \w+?_(\d+)")
_MAX_ITERATIONS = 6
_SPILL_VGPRS_FIELD_SINCE = 20
_MIN_TUPLE_WIDTH = 4  # later passes look for free SGPR pairs and quads


def _find_ipra_call_sites(module: Module) -> list[CallSite]:
    """Return the calls that IPRA applies to, given functions in the order in which llc compiled them."""
    calls = [call for call in find_call_sites(module) if call.callee]
    definitions = parse_ir_functions(module) if calls else {}
    order = {function.name: index for index, function in enumerate(module.functions)}
    return [
        call
        for call in calls
        if call.callee in order
        and call.callee in definitions
        and definitions[call.callee].is_exact
        and order[call.callee] < order[call.caller.name]
    ]


def has_lost_ipra(module: Module) -> bool:
    """Whether `module`, with its functions in any order, has calls that a direct compile allocates better."""
    calls = list(find_call_sites(module))
    if not calls or any(call.has_custom_mask for call in calls):
        return False
    exact = {name for name, definition in parse_ir_functions(module).items() if definition.is_exact}
    return any(call.callee in exact and call.callee != call.caller.name for call in calls)


def allocate_with_ipra(llc: Llc, ir: str, module: Module, fix: Callable[[Module], Module]) -> Module | None:
    """Return `module`, the post-RA MIR of `ir`, with its callers allocated as in the direct compile.

    `fix` applies the MIR fixups. If a resumed callee clobbers more than in the direct compile, its callers
    are allocated again. The result is None if that does not converge.
    """
    clobbered = parse_clobbered_registers(llc.compile(ir, extra=[PRINT_REGISTER_USAGE]))
    virtual = parse_llc_output(llc.run("ir", ir, [f"-stop-after={_PROPAGATION_PASS}"]).text, module.path)
    module = sort_ir_definitions(module)
    for _ in range(_MAX_ITERATIONS):
        allocated = module.with_functions(_allocate_callers(llc, virtual, clobbered))
        if llc.toolchain.major < _SPILL_VGPRS_FIELD_SINCE:
            allocated = allocated.with_functions(map(_shift_spill_vgprs, allocated.functions))
        allocated = parse(str(allocated), module.path)
        fixed = fix(allocated)
        violations = find_mask_violations(llc, fixed)
        if not violations:
            return allocated
        resumed = find_clobbered_registers(llc, fixed)
        clobbered |= {callee: clobbered[callee] + resumed[callee] for callee in violations}
    return None


def _allocate_callers(llc: Llc, virtual: Module, clobbered: Mapping[str, list[str]]) -> list[Function]:
    registers = list_registers(llc)
    calls: dict[Function, list[CallSite]] = {}
    for call in _find_ipra_call_sites(virtual):
        calls.setdefault(call.caller, []).append(call)
    callers = []
    for caller, call_sites in calls.items():
        relevant = _select_registers(registers, caller, target_of(caller, llc.mcpu, llc.mattr))
        masks = {
            call.instruction: _format_mask(relevant, set(clobbered[call.callee]))
            for call in call_sites
            if call.callee and call.callee in clobbered
        }
        callers.append(_replace_masks(caller, masks))
    # The verifier is off, as in the direct compile: it rejects some of llc's own intermediate code.
    text = llc.advance(
        str(virtual.with_functions(callers)), f"-start-after={_PROPAGATION_PASS}", verify=False
    )
    allocated = parse_llc_output(text, virtual.path)
    return [allocated.function(caller.name) for caller in callers]


def _shift_spill_vgprs(function: Function) -> Function:
    """Move the VGPRs that hold callee-saved SGPRs down to the lowest unused ones.

    Prologue insertion does this, but the MIR of LLVM 19 does not tell it which registers they are.
    """
    if function.is_entry or not function.blocks:
        return function
    usage = compute_register_usage(function)
    masks = list(map(preserved_by_mask, usage.call_masks))
    liveins = {number for livein in function.blocks[0].liveins for number in livein.register.numbers}
    spill_vgprs = sorted(get_whole_wave_registers(function) & liveins, reverse=True)
    unused = (
        number
        for number in range(max(spill_vgprs, default=0))
        if number not in usage.vectors and all(number in mask for mask in masks)
    )
    text = str(function)
    for old, new in zip(spill_vgprs, unused, strict=False):
        # Within a mask, a register follows a comma or a parenthesis.
        text = re.sub(rf"(?<=[ '])\$vgpr{old}\b", f"$vgpr{min(old, new)}", text)
    return parse(text).functions[0]


def _select_registers(registers: Iterable[str], caller: Function, target: Target) -> list[str]:
    """Omit vector registers that `caller` cannot use, which would make each mask megabytes long."""
    widths = [int(bits) // 32 for bits in _REGISTER_CLASS_BITS.findall(caller.header)]
    operands = (operand for instruction in caller.instructions() for operand in instruction.operands)
    widths += (operand.register.width for operand in operands if operand.register)
    max_width = max([_MIN_TUPLE_WIDTH, *widths])
    return [
        name
        for name in registers
        if name.count("gpr") <= max_width and not name.startswith("$ttmp") and is_on_target(name, target)
    ]


def _format_mask(registers: Iterable[str], clobbered: set[str]) -> str:
    return f"{CUSTOM_MASK}({','.join(name for name in registers if name not in clobbered)})"


def _replace_masks(caller: Function, masks: dict[Instruction, str]) -> Function:
    def replace_mask(instruction: Instruction) -> Instruction:
        if instruction not in masks:
            return instruction
        mask = parse_operand(masks[instruction])
        return instruction.replace(
            operands=[mask if operand.kind is mask.kind else operand for operand in instruction.operands]
        )

    return caller.with_blocks(
        [block.with_instructions(list(map(replace_mask, block.instructions))) for block in caller.blocks]
    )
