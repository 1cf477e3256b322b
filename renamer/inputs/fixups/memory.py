"""Scratch, LDS and named barriers: the resources that a kernel reserves."""

import re

from renamer.inputs.fixups.context import FixupContext, map_functions
from renamer.inputs.ir_text import SYMBOL, append_ir_lines, decorate_symbol, parse_ir_functions
from renamer.mir import Function, Module
from renamer.support.patterns import compile_lazily

_DYNAMIC_LDS = compile_lazily(
    rf"\n *+({SYMBOL}) = external\b[^\n@]*addrspace\(3\) global (?:\[0 x |<?\{{ ?\}})"
)
_NAMED_BARRIER = compile_lazily(rf'\n *+({SYMBOL}) = [^\n@]*target\("amdgcn\.named\.barrier"')


def align_local_block(module: Module, context: FixupContext) -> Module:
    """Code may reach one local from the address of another, relying on their `local-offset`s.

    On resume they are placed one by one, which keeps those only if the first has the largest alignment.
    """

    def align(function: Function) -> Function:
        stack = function.properties.get("stack")
        objects = [slot for slot in stack if isinstance(slot, dict)] if isinstance(stack, list) else []
        local = [
            slot for slot in objects if "local-offset" in slot and isinstance(slot.get("alignment"), int)
        ]
        largest = max((slot["alignment"] for slot in local), default=0)
        first = next((slot for slot in local if slot["local-offset"] == 0), None)
        if first is None or first["alignment"] == largest:
            return function
        entry = rf"(\nstack:.*?\bid: *{re.escape(str(first.get('id')))}\b.*?\balignment: *)\d+"
        header, count = re.subn(entry, rf"\g<1>{largest}", function.header, count=1, flags=re.DOTALL)
        if not count:
            context.record_unsafe(f"the locals of {function.name} would change their offsets on resume")
            return function
        context.record_fixup("aligned the block of locals")
        return function.with_header(header)

    return map_functions(module, align)


def declare_dynamic_lds(module: Module, context: FixupContext) -> Module:
    """Instruction selection notes that a kernel uses dynamic LDS; on resume only this declaration does."""
    if module.ir is None or not (dynamic := set(_DYNAMIC_LDS.findall(module.ir.document))):
        return module
    with_hidden_arguments = [
        function
        for function in module.functions
        if function.is_kernel and "amdgpu-no-implicitarg-ptr" not in function.attributes
    ]
    definitions = parse_ir_functions(module) if with_hidden_arguments else {}
    lines = []
    for function in with_hidden_arguments:
        if function.name in definitions:
            definition = definitions[function.name]
            marker = decorate_symbol(definition.symbol, "llvm.amdgcn.", ".dynlds")
            if marker not in dynamic and not dynamic.isdisjoint(re.findall(SYMBOL, definition.body)):
                lines.append(f"{marker} = external addrspace(3) global [0 x i8]")
                context.record_fixup("declared the use of dynamic LDS")
    return append_ir_lines(module, lines)


def refuse_named_barriers(module: Module, context: FixupContext) -> Module:
    """Instruction selection counts them for the descriptor, and MIR has no field for the count."""
    if module.ir is None or "amdgcn.named.barrier" not in module.ir.document:
        return module
    barriers = set(_NAMED_BARRIER.findall(module.ir.document))
    for name, definition in parse_ir_functions(module).items():
        if context.mcpu.startswith("gfx125") and not barriers.isdisjoint(re.findall(SYMBOL, definition.body)):
            context.record_unsafe(f"{name} uses named barriers, and its descriptor would reserve none")
    return module
