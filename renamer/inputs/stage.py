"""Where in llc's pipeline a module was stopped."""

from enum import Enum

from renamer.mir import Function, Module
from renamer.mir.virtual_registers import has_virtual_registers
from renamer.support.patterns import compile_lazily

_UNKNOWN_CALL_FRAME_SIZE = "4294967295"  # until the prologue is inserted
_CONTROL_FLOW_PSEUDOS = {"SI_IF", "SI_ELSE", "SI_LOOP", "SI_END_CF", "SI_IF_BREAK"}
_WHOLE_QUAD_MODE = compile_lazily(r"ENTER_STRICT_|S_WQM_")


class Stage(Enum):
    ALLOCATED = "after register allocation"
    """The only stage at which registers may be renamed."""
    VIRTUAL = "with virtual registers"
    LATE = "after the prologue"
    LOG = "in a -print-after log"


def detect_stage(module: Module) -> Stage:
    if any(map(has_virtual_registers, module.functions)):
        return Stage.VIRTUAL
    sizes = {str(function.frame_info.get("maxCallFrameSize")) for function in module.functions}
    return Stage.ALLOCATED if sizes <= {_UNKNOWN_CALL_FRAME_SIZE, str(None)} else Stage.LATE


def choose_start_flag(module: Module) -> str | None:
    """The llc flag that continues MIR with virtual registers, or None if it is not yet selected.

    MIR does not name the pass that it was stopped at, but passes leave evidence. The result is the
    earliest pass consistent with it from which every pass may safely run a second time.
    """
    functions = module.functions
    instructions = [instruction for function in functions for instruction in function.instructions()]
    opcodes = {instruction.opcode for instruction in instructions}
    if any(opcode.startswith("G_") for opcode in opcodes):
        return None
    if any(function.frame_info.get("isCalleeSavedInfoValid") is True for function in functions):
        return "-start-before=si-pre-allocate-wwm-regs"
    if any("renamable $" in instruction.text for instruction in instructions):
        return "-start-before=si-lower-sgpr-spills"
    if any(function.properties.get("tracksDebugUserValues") is True for function in functions):
        return "-start-before=greedy"  # its analyses set that property
    if any(map(_WHOLE_QUAD_MODE.match, opcodes)) and not all(map(_is_ssa, functions)):
        return "-start-after=machine-scheduler"  # si-wqm follows it, and must not run twice
    if all(map(_is_ssa, functions)):
        if any(function.frame_info.get("localFrameSize") for function in functions):
            return "-start-after=localstackalloc"
        if any(function.info.get("sgprForEXECCopy") for function in functions):
            return "-start-after=finalize-isel"
        return "-start-before=si-fix-sgpr-copies"
    if opcodes & _CONTROL_FLOW_PSEUDOS:
        return "-start-before=phi-node-elimination"
    if opcodes & {"REG_SEQUENCE", "INSERT_SUBREG"}:
        return "-start-before=twoaddressinstruction"
    return "-start-before=machine-scheduler"


def has_lost_whole_wave_flags(module: Module, major: int) -> bool:
    """Until LLVM 20, MIR does not say which virtual registers hold spilled SGPRs in their inactive lanes."""
    instructions = (instruction for function in module.functions for instruction in function.instructions())
    return major < 20 and any(
        instruction.opcode == "SI_SPILL_S32_TO_VGPR" and "%" in instruction.text
        for instruction in instructions
    )


def _is_ssa(function: Function) -> bool:
    if isinstance(stated := function.properties.get("isSSA"), bool):
        return stated
    defs = [
        (operand.register.name, operand.suffix)
        for instruction in function.instructions()
        for operand in instruction.operands
        if operand.is_def and operand.register is not None and operand.register.name[0] == "%"
    ]
    return len(dict(defs)) == len(defs) and not any(suffix.startswith(".") for _, suffix in defs)
