"""Fence scopes.

ATOMIC_FENCE holds its scope as a number, and LLVM numbers scope names as it first meets them. The IR in a MIR
file has been reordered and pruned, so the same numbers can mean other scopes on resume. What a number meant
is found from the original IR, or from the IR fences that the machine fences came from.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from renamer.inputs.fixups.context import FixupContext, map_instructions
from renamer.inputs.ir_text import FIXED_SCOPES, number_sync_scopes, parse_ir_functions
from renamer.mir import Block, Function, Instruction, Module, parse_operand
from renamer.support.patterns import compile_lazily

_ORDERINGS = {"acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
_LABEL_OR_FENCE = compile_lazily(
    r'\n[ \t]*+(?:("[^"\n]*"|[\w.$-]++):|fence[ \t]+(?:syncscope\("([^"]*)"\)[ \t]*)?(\w+))'
)
_IR_BLOCK = compile_lazily(r'\(%ir-block\.("[^"]*"|[\w.$-]+)')
_ENTRY = ""


class _IRFence(NamedTuple):
    ordering: int | None
    scope: str


class _Fence(NamedTuple):
    ordering: int
    scope: int


def renumber_fences(module: Module, context: FixupContext) -> Module:
    scope_names = _infer_scope_names(module, context.ir)
    if ambiguous := sorted(number for number, names in scope_names.items() if len(names) != 1):
        names = " or ".join(f'"{name}"' for name in sorted(scope_names[ambiguous[0]]))
        context.record_unsafe(
            f"ATOMIC_FENCE scope {ambiguous[0]} stands for {names or 'none of its IR fences'}, and llc"
            " renumbers scopes on resume; give the IR that this file was compiled from"
        )
        return module
    numbers = _map_to_resumed_numbers(module, scope_names)
    renumbered = _replace_scopes(module, {old: new for old, (new,) in numbers.items()})
    if renumbered is not module:
        context.record_fixup("renumbered the scopes of ATOMIC_FENCE")
    return renumbered


def align_fence_scopes(
    before: Module, before_ir: str | None, after: Module, after_ir: str | None
) -> tuple[Module, Module]:
    """Number the scopes of both modules alike, if `after` has those of `before` or their fixed-up form.

    `after` is not fixed up from its own IR fences, since that would undo a changed scope as well.
    """
    if after_ir is not None:
        after = renumber_fences(after, FixupContext(ir=after_ir))
    choices = _map_to_resumed_numbers(before, _infer_scope_names(before, before_ir))
    if not choices:
        return before, after
    known = {old: min(numbers) for old, numbers in choices.items() if len(numbers) == 1}
    old_scopes, new_scopes = _list_scopes(before), _list_scopes(after)
    if old_scopes == new_scopes and after_ir is None:
        return _replace_scopes(before, known), _replace_scopes(after, known)
    # What the file leaves open, the original IR may have settled for `after`.
    taken = {
        old: new for old, new in zip(old_scopes, new_scopes, strict=False) if new in choices.get(old, ())
    }
    is_one_to_one = len(set(taken.values())) == len(taken)
    return _replace_scopes(before, known | taken if is_one_to_one else known), after


def _map_to_resumed_numbers(module: Module, scope_names: Mapping[int, set[str]]) -> dict[int, set[int]]:
    """`scope_names`, with each scope as the number that it will have on resume."""
    resumed = number_sync_scopes(module.ir.document) if module.ir and scope_names else {}
    return {old: {resumed[name] for name in names if name in resumed} for old, names in scope_names.items()}


def _infer_scope_names(module: Module, original_ir: str | None) -> dict[int, set[str]]:
    """The scopes that each number may stand for.

    A function whose IR has no fence was written by hand: its numbers mean what llc takes them to mean.
    """
    grouped = ((function, _group_machine_fences(function)) for function in module.functions)
    fenced = [(function, fences) for function, fences in grouped if fences]
    definitions = parse_ir_functions(module) if fenced else {}
    numbered = number_sync_scopes(original_ir) if original_ir and fenced else {}
    original = {number: name for name, number in numbered.items()}
    scope_names: dict[int, set[str]] = {}
    for function, fences in fenced:
        ir_fences = _parse_ir_fences(definitions[function.name].body) if function.name in definitions else {}
        for number, names in _match_fences(fences, ir_fences) if ir_fences else ():
            if number not in FIXED_SCOPES.values():
                possible = names & {original[number]} if number in original else names - FIXED_SCOPES.keys()
                scope_names[number] = scope_names.get(number, possible) & possible
    return _eliminate_assigned_names(scope_names)


def _list_scopes(module: Module) -> list[int]:
    functions = sorted(module.functions, key=lambda function: function.name)
    blocks = (block for function in functions for block in function.blocks)
    return [fence.scope for block in blocks for fence in _find_fences(block)]


def _replace_scopes(module: Module, numbers: Mapping[int, int]) -> Module:
    def renumber(instruction: Instruction) -> Instruction:
        fence = _parse_fence(instruction)
        if fence is None or numbers.get(fence.scope, fence.scope) == fence.scope:
            return instruction
        ordering, _, *rest = instruction.operands
        return instruction.replace(operands=[ordering, parse_operand(str(numbers[fence.scope])), *rest])

    is_identity = all(old == new for old, new in numbers.items())
    return module if is_identity else map_instructions(module, "_FENCE", renumber)


def _match_fences(
    fences: Mapping[str | None, list[_Fence]], ir_fences: Mapping[str, list[_IRFence]]
) -> Iterator[tuple[int, set[str]]]:
    by_ordering = defaultdict(set)
    for sources in ir_fences.values():
        for source in sources:
            by_ordering[source.ordering].add(source.scope)
    for label, in_block in fences.items():
        sources = ir_fences.get(label, []) if label is not None else []
        # Fences are never reordered, but a block's tail can be copied into another block.
        if [fence.ordering for fence in in_block] == [source.ordering for source in sources]:
            yield from (
                (fence.scope, {source.scope}) for fence, source in zip(in_block, sources, strict=True)
            )
        else:
            yield from ((fence.scope, by_ordering[fence.ordering]) for fence in in_block)


def _eliminate_assigned_names(scope_names: dict[int, set[str]]) -> dict[int, set[str]]:
    """Two numbers never stand for one scope."""
    resolved: set[int] = set()
    while ready := [
        number for number, names in scope_names.items() if len(names) == 1 and number not in resolved
    ]:
        resolved.add(ready[0])
        taken = scope_names[ready[0]]
        scope_names = {
            number: names if number == ready[0] else names - taken for number, names in scope_names.items()
        }
    return scope_names


def _group_machine_fences(function: Function) -> dict[str | None, list[_Fence]]:
    """By the IR block that they are in, or None."""
    fences: dict[str | None, list[_Fence]] = defaultdict(list)
    for block in function.blocks:
        if in_block := _find_fences(block):
            label = _get_ir_label(block)
            is_entry = label is not None and label == _get_ir_label(function.blocks[0])
            fences[_ENTRY if is_entry else label] += in_block
    return fences


def _get_ir_label(block: Block) -> str | None:
    reference = _IR_BLOCK.search(block.header)
    return block.name or (reference[1].strip('"') if reference else None)


def _find_fences(block: Block) -> list[_Fence]:
    candidates = (instruction for instruction in block.instructions if "_FENCE" in instruction.opcode)
    return list(filter(None, map(_parse_fence, candidates)))


def _parse_fence(instruction: Instruction) -> _Fence | None:
    values = [operand.value for operand in instruction.operands[:2] if operand.value is not None]
    return _Fence(*values) if instruction.opcode in ("ATOMIC_FENCE", "G_FENCE") and len(values) == 2 else None


def _parse_ir_fences(body: str) -> dict[str, list[_IRFence]]:
    fences = defaultdict(list)
    label = _ENTRY
    first_line = len(body) - len(body.lstrip())
    for found in _LABEL_OR_FENCE.finditer(body):
        if found[1] is None:
            fences[label].append(_IRFence(_ORDERINGS.get(found[3]), found[2] or ""))
        elif found.start(1) > first_line:
            label = found[1].strip('"')
    return fences
