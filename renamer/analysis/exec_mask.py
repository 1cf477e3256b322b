"""Which lanes may be inactive at each instruction.

llc's liveness is that of a single lane: a lane that EXEC deactivates takes the next `S_CBRANCH_EXECZ`, or
exits at the next `S_CBRANCH_EXECNZ`, so the CFG has a path for it. Such lanes are *skipped*. Before that
branch, or if there is none, they are *masked*: a def preserves their old contents, and the CFG does not
show it. This analysis tracks each narrowing of EXEC and the saved mask that restores it. An unrecognized
EXEC write counts as a narrowing that is never restored, which is conservative.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from renamer.analysis.cfg import Cfg
from renamer.mir import Block, Function, Instruction, Operand
from renamer.mir.inline_asm import is_inline_asm
from renamer.support.patterns import compile_lazily


class ExecState(NamedTuple):
    """The state of EXEC between two instructions."""

    divergent: bool = False
    """A lane that holds values may be inactive."""
    masked: bool = False
    """A lane is inactive, and no CFG edge accounts for it."""
    whole_wave: bool = False
    """Lanes may be active that are inactive in ordinary code."""


class BlockExecStates(NamedTuple):
    at_entry: ExecState
    after: dict[int, ExecState]
    """By the index of each instruction that writes EXEC, in order."""


def compute_exec_states(function: Function, cfg: Cfg) -> dict[int, BlockExecStates]:
    tracker = _ExecTracker(function, cfg)
    while tracker.iterate():
        pass
    unknown = BlockExecStates(ExecState(True, True, True), {})
    return {block.number: tracker.states.get(block.number, unknown) for block in function.blocks}


class _Relation(Enum):
    """How a scalar mask relates to EXEC as it was under some number of open narrowings."""

    EQUAL = auto()
    COMPLEMENT = auto()
    """The lanes that the next narrowing deactivated."""
    SUBSET = auto()
    UNION = auto()
    """The result of an OR, with which a loop accumulates the lanes that have exited."""


class _Mask(NamedTuple):
    relation: _Relation
    depth: int


class _Narrowing(NamedTuple):
    site: Hashable
    skipped: bool = False
    whole_wave: bool = False
    is_loop: bool = False


@dataclass
class _State:
    open: tuple[_Narrowing, ...] = ()
    masks: dict[str, _Mask] = field(default_factory=dict)
    """By 32-bit SGPR, or by the VGPR lane that it is spilled to."""


_EXEC = ("$exec", "$exec_lo", "$exec_hi")
_LOGIC = compile_lazily(r"(COPY)|S_(MOV|AND|ANDN2|OR|XOR|WQM)(_SAVEEXEC)?_B(?:32|64)(?:_term)?")
_ZERO_BRANCH = {"S_CBRANCH_EXECZ": True, "S_CBRANCH_EXECNZ": False, "SI_WATERFALL_LOOP": False}


def _is_exec(operand: Operand) -> bool:
    return operand.register is not None and operand.register.name in _EXEC


def writes_exec(instruction: Instruction) -> bool:
    if is_inline_asm(instruction) and "exec" in instruction.operands[0].text:
        return True
    # SI_IF's copy of EXEC has an implicit def only as a scheduling boundary.
    operands = instruction.operands[: instruction.def_count if instruction.opcode == "COPY" else None]
    return any(operand.is_def and _is_exec(operand) for operand in operands)


class _ExecTracker:
    """A forward pass over the CFG, repeated whenever an assumption about a loop or branch fails."""

    def __init__(self, function: Function, cfg: Cfg) -> None:
        self.function = function
        self.cfg = cfg
        self.blocks = {block.number: block for block in function.blocks}
        self.states: dict[int, BlockExecStates] = {}
        self.narrowing_loops: dict[int, bool] = {}
        """The loop headers at which EXEC narrows in each iteration, and whether it may be whole-wave."""
        self.overwritten: set[tuple[int, str]] = set()
        """The (header, location) pairs of masks that an iteration overwrites."""
        self.never_skipped: set[Hashable] = set()
        """Narrowings whose lanes reconverge somewhere other than their branch target."""
        self.relevant = {
            block.number: [
                (index, instruction, writes_exec(instruction))
                for index, instruction in enumerate(block.instructions)
                if "exec" in instruction.text.removesuffix("implicit $exec")
                or _writes_scalar_or_spill(instruction)
            ]
            for block in function.blocks
        }

    def iterate(self) -> bool:
        assumptions = (dict(self.narrowing_loops), len(self.overwritten), len(self.never_skipped))
        incoming = {number: [_State()] for number in self.cfg.order[:1]}
        entry_states: dict[int, _State] = {}
        for number in self.cfg.order:
            entry_states[number] = self._enter_block(number, incoming.pop(number))
            state = _State(entry_states[number].open, dict(entry_states[number].masks))
            self.states[number] = BlockExecStates(self._get_exec_state(state), {})
            for index, instruction, changes_exec in self.relevant[number]:
                self._execute(state, instruction, (number, index), changes_exec)
                if changes_exec:
                    self.states[number].after[index] = self._get_exec_state(state)
            for successor in self.cfg.successors[number]:
                outgoing = self._leave_block(self.blocks[number], successor, state)
                if successor in entry_states:
                    self._close_loop(successor, entry_states[successor], outgoing)
                else:
                    incoming.setdefault(successor, []).append(outgoing)
        return assumptions != (self.narrowing_loops, len(self.overwritten), len(self.never_skipped))

    def _get_exec_state(self, state: _State) -> ExecState:
        return ExecState(
            # A caller may have inactive lanes that hold values.
            divergent=bool(state.open) or not self.function.is_entry,
            masked=not all(narrowing.skipped for narrowing in state.open),
            whole_wave=any(narrowing.whole_wave for narrowing in state.open),
        )

    def _enter_block(self, number: int, states: list[_State]) -> _State:
        state, *others = states
        for other in others:
            state = self._merge_states(number, state, other)
        masks = {key: mask for key, mask in state.masks.items() if (number, key) not in self.overwritten}
        if number not in self.narrowing_loops:
            return _State(state.open, masks)
        site = ("loop", number)
        loop = _Narrowing(site, site not in self.never_skipped, self.narrowing_loops[number], is_loop=True)
        return _State((*state.open, loop), masks)

    def _merge_states(self, number: int, first: _State, second: _State) -> _State:
        shared = []
        for left, right in zip(first.open, second.open, strict=False):
            if left.site != right.site:
                break
            shared.append(left._replace(skipped=left.skipped and right.skipped))
        depth = len(shared)
        remaining = first.open[depth:] + second.open[depth:]
        if first.open[depth:] and second.open[depth:]:
            self._mark_never_skipped(remaining)
            whole_wave = any(narrowing.whole_wave for narrowing in remaining)
            remaining = (_Narrowing(("merge", number), whole_wave=whole_wave),)
        common = first.masks.items() & second.masks.items()
        return _State((*shared, *remaining), {key: mask for key, mask in common if mask.depth <= depth})

    def _leave_block(self, block: Block, successor: int, state: _State) -> _State:
        """On an edge that requires an active lane, the inactive lanes have taken the other edge."""
        if not state.open or not _requires_active_lane(block, successor, self.cfg):
            return state
        skipped = (
            narrowing._replace(skipped=narrowing.site not in self.never_skipped) for narrowing in state.open
        )
        return _State(tuple(skipped), state.masks)

    def _close_loop(self, header: int, header_state: _State, latch_state: _State) -> None:
        changed = header_state.masks.items() - latch_state.masks.items()
        self.overwritten.update((header, location) for location, _ in changed)
        common_depth = 0
        for expected, actual in zip(header_state.open, latch_state.open, strict=False):
            if expected.site != actual.site:
                break
            common_depth += 1
            if expected.skipped and not actual.skipped:
                self.never_skipped.add(expected.site)
        if added := latch_state.open[common_depth:]:
            whole_wave = any(narrowing.whole_wave for narrowing in added)
            self.narrowing_loops[header] = self.narrowing_loops.get(header, False) or whole_wave
            if not all(narrowing.skipped for narrowing in added):
                self.never_skipped.add(("loop", header))

    def _mark_never_skipped(self, narrowings: tuple[_Narrowing, ...]) -> None:
        self.never_skipped.update(narrowing.site for narrowing in narrowings if narrowing.skipped)

    def _restore_exec(self, state: _State, depth: int) -> None:
        if depth >= len(state.open):
            return
        self._mark_never_skipped(state.open[depth:])
        state.open = state.open[:depth]
        state.masks = {
            location: _Mask(_Relation.SUBSET, depth) if mask == (_Relation.COMPLEMENT, depth) else mask
            for location, mask in state.masks.items()
            if mask.depth <= depth
        }

    def _execute(self, state: _State, instruction: Instruction, site: Hashable, changes_exec: bool) -> None:
        is_relevant = state.masks or changes_exec or "$exec" in instruction.text
        if not (is_relevant or "S_OR" in instruction.opcode) or _propagate_spill(state, instruction):
            return
        explicit = [operand for operand in instruction.operands if not operand.is_implicit]
        defs = [operand for operand in explicit if operand.is_def]
        sources = [operand for operand in explicit if not operand.is_def]
        logic = _LOGIC.fullmatch(instruction.opcode)
        operation = (logic[2] or "MOV") if logic else ""
        saves_exec = bool(logic and logic[3]) or instruction.opcode.startswith("ENTER_STRICT_")
        result = None
        if not changes_exec:
            result = _combine_masks(operation, [_get_mask(state, operand) for operand in sources])
        else:
            before = len(state.open)
            # Half of a 64-bit EXEC follows no idiom; nor does ANDN2_SAVEEXEC, which negates EXEC itself.
            if "$exec_hi" in instruction.text or (saves_exec and operation == "ANDN2"):
                operation = ""
            elif instruction.opcode.startswith("EXIT_STRICT_"):
                operation = "MOV"
            elif instruction.opcode.startswith("V_CMPX"):
                operation, saves_exec, sources = "CMPX", False, []
            self._write_exec(state, operation, sources, saves_exec, site)
            if saves_exec:
                depth = len(state.open)
                result = _Mask(_Relation.EQUAL, before) if before < depth else _Mask(_Relation.SUBSET, depth)
        for operand in defs:
            _set_mask(state, operand, result)

    def _write_exec(
        self, state: _State, operation: str, sources: list[Operand], saves_exec: bool, site: Hashable
    ) -> None:
        depth = len(state.open)
        others = [operand for operand in sources if not _is_exec(operand)]
        with_exec = saves_exec or len(others) < len(sources)
        mask = _get_mask(state, others[0]) if len(others) == 1 else None
        is_bounded = mask is not None and mask.relation is not _Relation.UNION

        if operation == "CMPX" or (operation == "AND" and with_exec):
            state.open += (_Narrowing(site),)
        elif operation == "ANDN2" and others and _is_exec(sources[0]):
            if mask and mask.relation is _Relation.UNION and state.open and state.open[-1].is_loop:
                state.open = (*state.open[:-1], state.open[-1]._replace(skipped=False))
            else:
                state.open += (_Narrowing(site),)
            _set_mask(state, others[0], _Mask(_Relation.COMPLEMENT, len(state.open) - 1))
        elif operation == "OR" and with_exec and mask and is_bounded:
            if mask.relation is _Relation.EQUAL or mask == (_Relation.COMPLEMENT, depth - 1):
                self._restore_exec(state, mask.depth)
            else:
                self._mark_never_skipped(state.open[mask.depth :])
        elif mask and is_bounded and (operation == "MOV" or (operation == "XOR" and with_exec)):
            self._restore_exec(state, mask.depth)
            if operation == "XOR" or mask.relation is not _Relation.EQUAL:
                state.open += (_Narrowing(site),)
            if operation == "XOR" and mask.depth == depth:
                _set_mask(state, others[0], _Mask(_Relation.COMPLEMENT, depth))
        elif not state.open and self.function.is_entry and (operation == "WQM" or self._starts_shader(site)):
            # These lanes hold no values yet, so this write sets the initial EXEC.
            subset = _Mask(_Relation.SUBSET, 0)
            state.masks = dict.fromkeys(state.masks, subset) if operation == "WQM" and with_exec else {}
        else:
            state.open += (_Narrowing(site, whole_wave=True),)

    def _starts_shader(self, site: Hashable) -> bool:
        """Whether only scalar code that neither saves nor sets EXEC comes before this."""
        entry = self.function.blocks[0]
        for index, instruction in enumerate(entry.instructions):
            if site == (entry.number, index):
                return instruction.opcode.startswith(("S_MOV", "S_BFM"))
            if not instruction.is_debug and re.search(r"\$(exec|[va]gpr)", instruction.text):
                break
        return False


def _writes_scalar_or_spill(instruction: Instruction) -> bool:
    for operand in instruction.operands[: instruction.def_count]:
        if operand.register and not operand.register.unit_mask:
            return True
    return instruction.opcode.startswith(("SI_SPILL_S", "INLINEASM", "V_WRITELANE"))


def _requires_active_lane(block: Block, successor: int, cfg: Cfg) -> bool:
    for instruction in reversed(block.instructions):
        if instruction.opcode in _ZERO_BRANCH:
            is_target = instruction.operands[0].value == successor
            return len(cfg.successors[block.number]) == 2 and is_target != _ZERO_BRANCH[instruction.opcode]
        if instruction.opcode != "S_BRANCH" and not instruction.is_debug:
            break
    return False


def _get_mask(state: _State, operand: Operand) -> _Mask | None:
    if _is_exec(operand):
        return _Mask(_Relation.EQUAL, len(state.open))
    if operand.value == 0:
        return _Mask(_Relation.SUBSET, len(state.open))
    masks = {state.masks.get(part) for part in operand.register.parts} if operand.register else set()
    return masks.pop() if len(masks) == 1 else None


def _set_mask(state: _State, operand: Operand, mask: _Mask | None) -> None:
    if operand.register and not _is_exec(operand):
        for part in operand.register.parts:
            _set_location_mask(state, part, mask)


def _set_location_mask(state: _State, location: str, mask: _Mask | None) -> None:
    if mask:
        state.masks[location] = mask
    else:
        state.masks.pop(location, None)


def _combine_masks(operation: str, inputs: list[_Mask | None]) -> _Mask | None:
    if operation == "OR":
        return _Mask(_Relation.UNION, 0)
    if operation == "MOV" and inputs:
        return inputs[0]
    bounds = inputs[:1] if operation == "ANDN2" else inputs
    known = [mask for mask in bounds if mask and mask.relation is not _Relation.UNION]
    if operation in ("AND", "ANDN2") and known:
        return _Mask(_Relation.SUBSET, max(mask.depth for mask in known))
    if operation == "XOR" and len(known) == 2:
        depth = min(mask.depth for mask in known)
        return _Mask(_Relation.COMPLEMENT if (_Relation.EQUAL, depth) in known else _Relation.SUBSET, depth)
    return None


def _propagate_spill(state: _State, instruction: Instruction) -> bool:
    """Propagate a mask through an SGPR spill to a VGPR lane. Return whether `instruction` is one."""
    operands = instruction.operands
    if instruction.opcode in ("SI_SPILL_S32_TO_VGPR", "V_WRITELANE_B32") and len(operands) > 2:
        location = f"{operands[0].register}[{operands[2].value}]"
        _set_location_mask(state, location, _get_mask(state, operands[1]))
    elif instruction.opcode == "SI_RESTORE_S32_FROM_VGPR" and len(operands) > 2:
        _set_mask(state, operands[0], state.masks.get(f"{operands[1].register}[{operands[2].value}]"))
    else:
        return False
    return True
