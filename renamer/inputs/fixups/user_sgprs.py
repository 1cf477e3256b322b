"""The kernel descriptor's count of user SGPRs.

On resume llc adds up the arguments in `argumentInfo`. That leaves out preloaded kernel arguments and the
padding of gfx11, so the hardware would put the workgroup ids where the code does not look for them.
"""

import re
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from renamer.inputs.fixups.context import FixupContext, map_functions
from renamer.inputs.ir_text import parse_ir_functions
from renamer.mir import Function, LiveIn, Module, get_register, parse_instruction
from renamer.support.patterns import compile_lazily

PRELOAD_FIELDS_SINCE = 22

_USER_ARGUMENTS = {
    "privateSegmentBuffer": 4,
    "flatScratchInit": 2,
    "dispatchID": 2,
    "queuePtr": 2,
    "dispatchPtr": 2,
    "kernargSegmentPtr": 2,
    "implicitBufferPtr": 2,
}
_SYSTEM_ARGUMENTS = (
    *("workGroupIDX", "workGroupIDY", "workGroupIDZ"),
    *("workGroupInfo", "privateSegmentWaveByteOffset"),
)
_ARGUMENT_INFO = compile_lazily(r"^( +)argumentInfo:[ \t]*\n(?=( +))", re.MULTILINE)
_PRELOAD_COUNT = compile_lazily(r"^ +numKernargPreloadSGPRs:.*\n", re.MULTILINE)
_LISTED_SGPR = compile_lazily(r"(\{ *reg: *['\"]?\$sgpr)(\d+)\b")


def restore_user_sgprs(module: Module, context: FixupContext) -> Module:
    has_inreg = module.ir is not None and "inreg" in module.ir.document
    definitions = parse_ir_functions(module) if has_inreg else {}

    def restore(function: Function) -> Function:
        arguments = function.info.get("argumentInfo")
        if not function.is_kernel or not isinstance(arguments, dict) or "firstKernArgPreloadReg" in arguments:
            return function
        if function.attributes.get("target-cpu", context.mcpu).startswith("gfx11"):
            return _restore_padding(function, arguments, context)
        if function.name in definitions and " inreg" in definitions[function.name].signature:
            return _restore_preload(function, arguments, context)
        return function

    return map_functions(module, restore)


def _restore_preload(function: Function, arguments: Mapping[str, Any], context: FixupContext) -> Function:
    counted = _count_user_sgprs(arguments)
    actual = _find_first_system_sgpr(arguments) or function.info.get("numWaveDispatchSGPRs")
    if not isinstance(actual, int) or not actual:  # the workgroup ids are in trap registers, and tell nothing
        liveins = [livein.register for block in function.blocks[:1] for livein in block.liveins]
        if not any(livein.name.startswith("$sgpr") and livein.index >= counted for livein in liveins):
            return function
    elif actual <= counted:
        return function
    elif context.major >= PRELOAD_FIELDS_SINCE and _ARGUMENT_INFO.search(function.header):
        context.record_fixup("stated the SGPRs that hold preloaded kernel arguments")
        return _add_preload_fields(function, counted, actual)
    context.record_unsafe(
        f"{function.name} preloads kernel arguments (inreg), which this MIR does not record, so its"
        " descriptor would no longer fill their SGPRs;"
        f" give the IR, or write the MIR with LLVM {PRELOAD_FIELDS_SINCE}"
    )
    return function


def _restore_padding(function: Function, arguments: Mapping[str, Any], context: FixupContext) -> Function:
    counted, actual = _count_user_sgprs(arguments), _find_first_system_sgpr(arguments)
    if actual is None or actual <= counted:
        return function
    is_old = context.major < PRELOAD_FIELDS_SINCE
    if not _ARGUMENT_INFO.search(function.header) or (is_old and actual > sum(_USER_ARGUMENTS.values())):
        context.record_unsafe(
            f"{function.name} reads its workgroup id from s{actual}, but would resume with it in s{counted}"
        )
        return function
    context.record_fixup("stated the padding of the user SGPRs")
    if not is_old:
        return _add_preload_fields(function, counted, actual)  # on gfx11 this only changes the count
    if actual % 2:
        context.record_fixup(
            f"LLVM {context.major} can state only an even number of user SGPRs, so the workgroup"
            " ids arrive one register higher and are copied down"
        )
        function, actual = _shift_system_sgprs(function, actual), actual + 1
    return _add_arguments(function, _choose_padding_arguments(arguments, actual - counted))


def _count_user_sgprs(arguments: Mapping[str, Any]) -> int:
    return sum(size for name, size in _USER_ARGUMENTS.items() if name in arguments)


def _find_first_system_sgpr(arguments: Mapping[str, Any]) -> int | None:
    locations = " ".join(str(arguments.get(name)) for name in _SYSTEM_ARGUMENTS)
    return min(map(int, re.findall(r"\$sgpr(\d{1,3})", locations)), default=None)


def _choose_padding_arguments(arguments: Mapping[str, Any], missing: int) -> dict[str, str]:
    """Arguments that the kernel does not have. llc counts them, but enables only what the IR asks for."""
    padding = {}
    for name, size in _USER_ARGUMENTS.items():
        if name not in arguments and size <= missing:
            padding[name] = "$" + "_".join(f"sgpr{8 + offset}" for offset in range(size))
            missing -= size
    return padding


def _add_arguments(function: Function, registers: Mapping[str, str], before: str = "") -> Function:
    def extend(key: re.Match[str]) -> str:
        added = "".join(f"{key[2]}{name}: {{ reg: '{register}' }}\n" for name, register in registers.items())
        return (f"{key[1]}{before}\n" if before else "") + key[0] + added

    return function.with_header(_ARGUMENT_INFO.sub(extend, function.header, count=1))


def _add_preload_fields(function: Function, first: int, end: int) -> Function:
    function = function.with_header(_PRELOAD_COUNT.sub("", function.header))
    count = f"numKernargPreloadSGPRs: {end - first}"
    return _add_arguments(function, {"firstKernArgPreloadReg": f"$sgpr{first}"}, before=count)


def _shift_system_sgprs(function: Function, first: int) -> Function:
    header = _LISTED_SGPR.sub(
        lambda sgpr: f"{sgpr[1]}{int(sgpr[2]) + (int(sgpr[2]) >= first)}", function.header
    )
    blocks = list(function.blocks)
    for entry in function.blocks[:1]:
        raised = {
            register: get_register(f"$sgpr{register.index + 1}")
            for register in sorted((livein.register for livein in entry.liveins), key=attrgetter("index"))
            if register.name.startswith("$sgpr") and register.index >= first
        }
        copies = [parse_instruction(f"{low.name} = COPY killed {high.name}") for low, high in raised.items()]
        liveins = [
            LiveIn(raised[livein.register]) if livein.register in raised else livein
            for livein in entry.liveins
        ]
        blocks[0] = entry.with_liveins(liveins).with_instructions(copies + entry.instructions)
    return function.with_header(header).with_blocks(blocks)
