"""Everything outside the instructions: the IR, a function's YAML and its CFG."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from renamer.check.result import Fault, InstructionLocation
from renamer.check.spill_slots import find_referenced_objects, get_spill_slot_sizes
from renamer.mir import Block, EmbeddedIR, Function, Operand, OperandKind, Successor, parse_operand
from renamer.support.patterns import compile_lazily

_IGNORED_FIELDS = frozenset({"body", "noPhis", "isSSA", "noVRegs", "occupancy"})
"""The fields that llc recomputes, or that only guide its scheduler."""
_IR_TOKEN = compile_lazily(r'"[^"]*"|;.*|[#@%!]?[\w.$-]+|\S')
_GROUP = compile_lazily(r"^[ \t]*attributes\s+#(\d+)\s*=\s*\{(.*)\}.*", re.MULTILINE)
_IGNORED_IR = compile_lazily(r"\s*(?:source_filename\b|declare\b[^@]*@llvm\.)")
_LABEL_ATTRIBUTES = compile_lazily(r"^[ \t]*bb\.[^;(\n]*\(([^;\n]*)\)\s*:", re.MULTILINE)
_UNSET_CALL_FRAME = 0xFFFFFFFF


def check_ir(before: EmbeddedIR | None, after: EmbeddedIR | None) -> Iterator[Fault]:
    if (before and before.document) == (after and after.document):
        return
    old, new = _parse_entities(before), _parse_entities(after)
    only_old, only_new = (
        next((one[key] for key in one if key not in other), []) for one, other in ((old, new), (new, old))
    )
    for expected, found in zip_longest(only_old, only_new, fillvalue=_Statement((), "nothing")):
        if expected.tokens != found.tokens:
            yield Fault("structure", "the IR differs", expected.text, found.text)
            return


class _Statement(NamedTuple):
    tokens: tuple[str, ...]
    text: str


def _parse_entities(ir: EmbeddedIR | None) -> dict[Hashable, list[_Statement]]:
    """The IR's definitions and declarations, without what llc changes when it prints them again.

    That is their order, the numbers of attribute groups, and the declarations of intrinsics.
    """
    text = ir.text if ir else ""
    groups = {f"#{number}": _tokenize(attributes) for number, attributes in _GROUP.findall(text)}
    entities: list[list[_Statement]] = []
    depth = 0
    for line in _GROUP.sub("", text).splitlines():
        tokens = tuple(item for token in _tokenize(line) for item in groups.get(token, (token,)))
        if tokens and not _IGNORED_IR.match(line):
            if not depth:
                entities.append([])
            uses_group = tokens != _tokenize(line)
            entities[-1].append(_Statement(tokens, " ".join(tokens) if uses_group else line.strip()))
            depth += tokens.count("{") - tokens.count("}")
    return {tuple(statement.tokens for statement in entity): entity for entity in entities}


def _tokenize(line: str) -> tuple[str, ...]:
    return tuple(token for token in _IR_TOKEN.findall(line) if token[0] != ";")


def renumber_blocks(function: Function, reference: Function) -> Function:
    """Return `function` with the block numbers of `reference`. llc renumbers blocks when it reads a file."""
    numbers = {
        block.number: other.number for block, other in zip(function.blocks, reference.blocks, strict=False)
    }
    if len(function.blocks) != len(reference.blocks) or all(old == new for old, new in numbers.items()):
        return function

    def renumber_operand(operand: Operand) -> Operand:
        is_block = operand.kind is OperandKind.BLOCK
        return parse_operand(f"%bb.{numbers[operand.value or 0]}") if is_block else operand

    successors = function.successors()
    return function.with_blocks(
        [
            replace(
                block,
                number=numbers[block.number],
                listed_successors=tuple(
                    Successor(numbers[successor.number]) for successor in successors[block.number]
                ),
                instructions=[
                    instruction.replace(operands=list(map(renumber_operand, instruction.operands)))
                    if "%bb." in instruction.text
                    else instruction
                    for instruction in block.instructions
                ],
            )
            for block in function.blocks
        ]
    )


def check_structure(before: Function, after: Function) -> Iterator[Fault]:
    for path, old, new in find_differences(_drop_deleted_slots(before, after), after.properties, ""):
        yield Fault("structure", f"'{path}' differs", str(old), str(new), after.name, line=after.line)
    yield from check_cfg(before, after)


def check_cfg(before: Function, after: Function) -> Iterator[Fault]:
    if len(before.blocks) != len(after.blocks):
        expected, found = (f"{len(item.blocks)} blocks" for item in (before, after))
        yield Fault("structure", "the blocks differ", expected, found, after.name, line=after.line)
        return
    old_successors, new_successors = before.successors(), after.successors()
    for old_block, block in zip(before.blocks, after.blocks, strict=True):
        old_edges, new_edges = old_successors[block.number], new_successors[block.number]
        expected, found = (
            ", ".join(f"%bb.{number}" for number in sorted({edge.number for edge in edges})) or "none"
            for edges in (old_edges, new_edges)
        )
        if expected != found:
            yield InstructionLocation(after, block).create_fault(
                "structure", "the successors differ", expected, found
            )
        elif _get_block_attributes(old_block) != _get_block_attributes(block):
            cause = "the block's attributes differ"
            yield InstructionLocation(after, block).create_fault(
                "structure", cause, _get_block_attributes(old_block), _get_block_attributes(block)
            )


def _drop_deleted_slots(before: Function, after: Function) -> dict[str, Any]:
    """Return the YAML of `before` without the spill slots that `after` neither declares nor references."""
    deleted = get_spill_slot_sizes(before).keys() - get_spill_slot_sizes(after)
    if not deleted:
        return before.properties
    deleted.difference_update(*map(find_referenced_objects, after.instructions()))
    stack = before.properties["stack"]
    remaining = [
        entry for entry in stack if not isinstance(entry, dict) or str(entry.get("id")) not in deleted
    ]
    return before.properties | {"stack": remaining}


def is_past_prologue(function: Function) -> bool:
    frame = function.properties.get("frameInfo")
    return isinstance(frame, dict) and frame.get("maxCallFrameSize", _UNSET_CALL_FRAME) != _UNSET_CALL_FRAME


def _get_block_attributes(block: Block) -> str:
    found = _LABEL_ATTRIBUTES.search(block.header)
    return " ".join(found[1].split()) if found else "none"


def find_differences(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """A field that is left out equals an empty one."""
    if old == new or (not old and not new):
        return
    if isinstance(old or {}, dict) and isinstance(new or {}, dict):
        old, new = old or {}, new or {}
        for key in old | new:
            if key not in _IGNORED_FIELDS:
                yield from find_differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, items in enumerate(zip(old, new, strict=True)):
            yield from find_differences(*items, f"{path}[{index}]")
    else:
        yield path, "nothing" if old is None else old, "nothing" if new is None else new
