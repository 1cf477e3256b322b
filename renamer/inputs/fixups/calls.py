"""Fixups for callable functions."""

import re

from renamer.inputs.calls import CallSite, find_call_sites
from renamer.inputs.fixups.context import FixupContext, map_functions
from renamer.inputs.ir_text import SYMBOL, append_ir_lines, decorate_symbol, find_triple, parse_ir_functions
from renamer.mir import Bank, Function, Module
from renamer.support.patterns import compile_lazily

_STRIPED_SGPRS_SINCE = 21
_NEVER_EMITTED = 'section "llvm.metadata"'
_ARGUMENT_INFO = compile_lazily(r"^( +)argumentInfo:.*\n(?:\1 .*\n)*", re.MULTILINE)


def keep_callee_saves(module: Module, context: FixupContext) -> Module:
    """llc lets an internal function skip its callee saves, trusting callers to have seen what it clobbers.

    Callers that were allocated before the stop have not. A function whose address is taken always saves.
    """
    callees = [function.name for function in module.functions if not function.is_entry]
    if module.ir is None or not callees:
        return module
    calls = list(find_call_sites(module))
    with_ipra = {call.callee for call in calls} - {call.callee for call in calls if not call.has_custom_mask}
    callees = [name for name in callees if name not in with_ipra]
    definitions = parse_ir_functions(module)
    listings = "\n".join(line for line in module.ir.document.split("\n") if _NEVER_EMITTED in line)
    listed = set(re.findall(SYMBOL, listings))
    local = [
        definitions[name].symbol for name in callees if name in definitions and definitions[name].is_local
    ]
    lines = [
        f"{decorate_symbol(symbol, 'address.of.', '')} = private constant ptr {symbol}, {_NEVER_EMITTED}"
        for symbol in local
        if symbol not in listed
    ]
    if lines:
        context.record_fixup("internal functions save the registers that their callers rely on")
    return append_ir_lines(module, lines)


def refuse_unsaved_sgprs(module: Module, context: FixupContext) -> Module:
    """SGPR saves are inserted before the stop, so `keep_callee_saves` cannot restore those that llc skipped.

    A function that saves a register has it as a live-in.
    """
    calls = [call for call in find_call_sites(module) if not call.has_custom_mask]
    definitions = parse_ir_functions(module) if calls else {}
    functions = {function.name: function for function in module.functions if function.blocks}
    for name in dict.fromkeys(call.callee for call in calls):
        if name not in functions or name not in definitions or not definitions[name].is_local:
            continue
        callee = functions[name]
        saved = {part for livein in callee.blocks[0].liveins for part in livein.register.parts}
        unsaved = _collect_sgprs(callee, only_defs=True) & _get_callee_saved_sgprs(callee, context) - saved
        for caller in _find_transitive_callers(name, calls) if unsaved else ():
            if shared := unsaved & _collect_sgprs(caller, only_defs=False):
                context.record_unsafe(
                    f"{name} overwrites ${min(shared)} without saving it, and {caller.name} was allocated as"
                    " if it were saved; give the IR, or write the MIR with -enable-ipra=0"
                )
                break
    return module


def _get_callee_saved_sgprs(function: Function, context: FixupContext) -> set[str]:
    """Without the return address and the stack and frame pointers, s30 to s33, which are saved apart."""
    if function.calling_convention == "amdgpu_gfx":
        indices = [*range(4, 30), *range(64, 106)]
    elif context.major < _STRIPED_SGPRS_SINCE:
        indices = list(range(34, 106))
    else:
        indices = [index for index in range(34, 106) if index // 8 % 2 == 0 or index >= 96]
    return {f"sgpr{index}" for index in indices}


def _collect_sgprs(function: Function, only_defs: bool) -> set[str]:
    return {
        part
        for instruction in function.instructions()
        for operand in instruction.operands
        if operand.register and operand.register.bank is Bank.SGPR and (operand.is_def or not only_defs)
        for part in operand.register.parts
    }


def _find_transitive_callers(name: str, calls: list[CallSite]) -> list[Function]:
    callers: dict[str, Function] = {}
    worklist = [name]
    for callee in worklist:
        for call in calls:
            if call.callee == callee and call.caller.name not in callers:
                callers[call.caller.name] = call.caller
                worklist.append(call.caller.name)
    return list(callers.values())


def drop_pal_callee_arguments(module: Module, context: FixupContext) -> Module:
    """On resume, a callable function's arguments would count as user SGPRs in the shader's RSRC2."""
    if module.ir is None or "amdpal" not in find_triple(module.ir.document):
        return module

    def drop(function: Function) -> Function:
        if function.is_entry or "argumentInfo" not in function.info:
            return function
        context.record_fixup("dropped argumentInfo from PAL callable functions")
        return function.with_header(_ARGUMENT_INFO.sub("", function.header))

    return map_functions(module, drop)
