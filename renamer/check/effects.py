"""The units that an instruction reads and writes, and its shape: its text without register names."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from renamer.check.canonical_forms import CanonicalForm, get_canonical_form, get_canonical_opcode
from renamer.check.spill_slots import get_stack_object
from renamer.check.units import Units, get_register_file
from renamer.mir import Bank, Instruction, Operand, OperandKind, Register, get_register
from renamer.mir.inline_asm import parse_inline_asm
from renamer.support.patterns import compile_lazily
from renamer.target import Target, has_side_effects, is_call, is_return, preserved_by_mask
from renamer.target.instr_info import INLINE_ASM
from renamer.target.instruction_classes import InstructionClass, classify_opcode


class EffectKind(Enum):
    COMPUTE = auto()
    COPY = auto()
    """Its leading reads are transferred to its writes: a copy, a spill or a reload."""
    UNDEF = auto()
    BUNDLE_HEADER = auto()
    DEBUG = auto()
    MARKER = auto()
    """A wait or a SCHED_BARRIER, of which AFTER may have more than BEFORE."""


class Effect(NamedTuple):
    shape: str
    kind: EffectKind
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    kills: tuple[int, ...]
    deads: tuple[int, ...]
    preserved: tuple[int, ...]
    """The units that have a def operand but that the hardware does not write."""
    clobbers: tuple[int, ...]
    """The vector units that its register mask does not preserve."""
    is_fence: bool
    """Whether no instruction may be moved across it."""
    sets_exec: bool
    operands: int
    """The number of register operands."""
    order: tuple[int, ...] | None = None
    """The operand indices in the order of `shape`, `reads` and `writes`, if it is a canonical form's."""
    commutable: tuple[int, int] | None = None
    """If two sources commute and have one shape: the index of the first in `order`, and its unit count."""

    def commute(self) -> "Effect":
        assert self.order and self.commutable
        (index, count), order, reads = self.commutable, self.order, self.reads
        return self._replace(
            reads=reads[count : 2 * count] + reads[:count] + reads[2 * count :],
            order=(*order[:index], order[index + 1], order[index], *order[index + 2 :]),
        )


class OperandEffect(NamedTuple):
    """One operand's contribution to an `Effect`."""

    shape: str
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    kills: tuple[int, ...] = ()
    deads: tuple[int, ...] = ()
    is_register: bool = False
    is_plain: bool = True


_LIVENESS_FLAGS = ("killed", "dead", "renamable", "debug-use")
_MACHINE_STATE = frozenset({"$exec", "$exec_lo", "$exec_hi", "$mode"})
_SPECIAL_OPCODES = frozenset({"COPY", "KILL", "IMPLICIT_DEF", "BUNDLE", *INLINE_ASM})
_MOVE_WIDTHS = {
    **dict.fromkeys(("V_MOV_B32_e32", "V_MOV_B32_e64", "V_ACCVGPR_MOV_B32"), 1),
    **dict.fromkeys(("V_ACCVGPR_READ_B32_e64", "V_ACCVGPR_WRITE_B32_e64"), 1),
    **dict.fromkeys(("V_MOV_B64_e32", "V_MOV_B64_e64", "V_MOV_B64_PSEUDO"), 2),
}
_MARKER = compile_lazily(r"SCHED_BARRIER|S_WAITCNT(_[A-Z]+CNT)?(_soft)?|S_WAIT(_[A-Z]+CNT)+(_soft)?")
_NO_UNITS: tuple[int, ...] = ()


class Decoder:
    """Decodes each distinct operand and instruction once, for BEFORE and AFTER together."""

    def __init__(self, units: Units, target: Target) -> None:
        self.units = units
        self.target = target
        self._is_wave32 = target.wave_size == 32
        self._effects: dict[str, Effect] = {}
        self._parts: dict[str, OperandEffect] = {}

    def decode_instructions(self, instructions: Sequence[Instruction]) -> list[Effect]:
        known = self._effects
        effects: list[Effect] = []
        header = None
        for instruction, following in zip_longest(instructions, instructions[1:]):
            effect = known.get(instruction.text)
            if effect is None:
                effect = known[instruction.text] = self._decode(instruction)
            if effect.kind is EffectKind.MARKER and instruction.is_bundled:
                effect = effect._replace(kind=EffectKind.COMPUTE)
            if instruction.in_bundle:
                effect = effect._replace(shape="{" + effect.shape)
                if header and not (following and following.in_bundle):
                    effect = self._apply_header_flags(effect, header)
            else:
                header = instruction if effect.kind is EffectKind.BUNDLE_HEADER else None
            effects.append(effect)
        return effects

    def _apply_header_flags(self, last: Effect, header: Instruction) -> Effect:
        """Apply the liveness flags of `header`, which take effect at the end of the bundle, to `last`."""
        parts = [self.decode_operand(operand) for operand in header.operands]
        written = {unit for part in parts for unit in part.writes if not part.deads}
        ended = [unit for part in parts for unit in part.kills + part.deads if unit not in written]
        return last._replace(deads=(*last.deads, *ended))

    def decode_operand(self, operand: Operand) -> OperandEffect:
        part = self._parts.get(operand.key)
        if part is None:
            part = self._parts[operand.key] = self._decode_operand(operand)
        return part

    def _decode_operand(self, operand: Operand) -> OperandEffect:
        register = operand.register
        if register is None:
            shape = operand.text.replace(" ", "") if operand.value is None else str(operand.value)
            if operand.kind is OperandKind.BLOCK:
                shape = f"%bb.{shape}"
            is_mask = operand.kind is OperandKind.REGISTER_MASK
            return OperandEffect(operand.text if '"' in shape else shape, is_plain=not is_mask)
        # In wave32, an implicit `$vcc` is how MIR spells `$vcc_lo`.
        if self._is_wave32 and register.name == "$vcc" and operand.is_implicit:
            register = get_register("$vcc_lo")
        file = None if operand.is_implicit and register.bank is Bank.SPECIAL else get_register_file(register)
        name = f"<{file}{register.width}.{register.half}>" if file else register.name
        shape = f"{_format_flags(operand.flags, operand.is_def)}{name}{operand.suffix}"
        units = self.units.get_units(register)
        if not operand.is_def:
            reads = () if "undef" in operand.flags else units
            return OperandEffect(
                shape, reads, (), reads if "killed" in operand.flags else (), (), bool(units)
            )
        is_partial = not register.is_vector and (register.half or operand.suffix.startswith("."))
        is_plain = not _changes_machine_state(operand) and not (file and operand.is_implicit)
        deads = units if "dead" in operand.flags else ()
        return OperandEffect(shape, units if is_partial else (), units, (), deads, bool(units), is_plain)

    def _decode(self, instruction: Instruction) -> Effect:
        operation, is_plain, is_fence = _get_opcode_traits(instruction.opcode)
        known = self._parts.get
        parts = [known(operand.key) or self.decode_operand(operand) for operand in instruction.operands]
        order = commutable = None
        if form := get_canonical_form(instruction):
            operation = form.operation
            parts, order, commutable = _apply_form(form, parts)
        elif operation.startswith("V_MFMA") and parts:  # the opcode determines early-clobber
            parts[0] = parts[0]._replace(shape=parts[0].shape.removeprefix("early-clobber "))
        shapes = [operation]
        reads = writes = kills = deads = _NO_UNITS
        count = 0
        for shape, read, written, killed, dead, is_register, is_plain_operand in parts:
            shapes.append(shape)
            if is_register:
                count += 1
                reads += read
                writes += written
                kills += killed
                deads += dead
            if not is_plain_operand:
                is_plain = False
        shapes += instruction.flags
        if instruction.annotations:
            shapes += [self.decode_operand(annotation).shape for annotation in instruction.annotations]
        shapes.append(instruction.memory.replace(" ", ""))
        units = reads, writes, kills, deads, _NO_UNITS, _NO_UNITS
        effect = Effect._make((",".join(shapes), _COMPUTE, *units, is_fence, False, count, order, commutable))
        return effect if is_plain else self._refine(instruction, effect)

    def _refine(self, instruction: Instruction, effect: Effect) -> Effect:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == "BUNDLE":
            return Effect(
                opcode, EffectKind.BUNDLE_HEADER, (), (), (), (), (), (), False, False, effect.operands
            )
        if _MARKER.fullmatch(opcode):
            is_constant = operands and operands[-1].value is not None and not effect.operands
            return effect._replace(kind=EffectKind.MARKER) if is_constant else effect
        if instruction.is_debug:
            shapes = [operand.text for operand in instruction.annotations]
            shapes += [
                "<any>" if operand.register else self.decode_operand(operand).shape for operand in operands
            ]
            return effect._replace(shape=",".join([opcode, *shapes]), kind=EffectKind.DEBUG, kills=())

        state = [operand.text for operand in operands if _changes_machine_state(operand)]
        if state:
            effect = effect._replace(is_fence=True)
        # llc's `COPY $exec, implicit-def $exec` is only a scheduling boundary.
        if any("$exec" in text and not (opcode == "COPY" and "implicit" in text) for text in state):
            effect = effect._replace(sets_exec=True)
        masks = [
            preserved_by_mask(operand.text)
            for operand in operands
            if operand.kind is OperandKind.REGISTER_MASK
        ]
        if masks:
            clobbers = self.units.get_clobbered_units(frozenset.intersection(*masks))
            effect = effect._replace(clobbers=clobbers, is_fence=True)
        if opcode in INLINE_ASM or is_call(opcode) or is_return(opcode):
            return effect
        if opcode == "IMPLICIT_DEF":
            return effect._replace(kind=EffectKind.UNDEF)
        effect = self._split_liveness_defs(instruction, effect)
        if opcode == "KILL":
            passed = tuple(unit for unit in effect.writes if unit in effect.reads)
            undefined = tuple(unit for unit in effect.writes if unit not in passed)
            return effect._replace(
                kind=EffectKind.UNDEF, writes=undefined, preserved=effect.preserved + passed
            )
        if opcode.startswith("SI_SPILL_"):
            return self._decode_spill(instruction, effect)
        if _is_copy(instruction) and effect.writes == self.decode_operand(operands[0]).writes:
            is_defined = self.decode_operand(operands[1]).reads
            return effect._replace(kind=EffectKind.COPY if is_defined else EffectKind.UNDEF)
        return effect

    def _decode_spill(self, instruction: Instruction, effect: Effect) -> Effect:
        """Model a spill or reload as a copy, if its slot is tracked."""
        slots = (
            self.units.slots.get(get_stack_object(operand.text) or "")
            for operand in instruction.operands[1:2]
        )
        slot, value = next(slots, None), instruction.operands[0] if instruction.operands else None
        if not (slot and value and value.register):
            return effect
        slot_units = tuple(slot[: len(self.units.get_units(value.register))])
        if value.is_def:
            return effect._replace(kind=EffectKind.COPY, reads=slot_units + effect.reads)
        return effect._replace(
            kind=EffectKind.UNDEF if "undef" in value.flags else EffectKind.COPY, writes=slot_units
        )

    def _split_liveness_defs(self, instruction: Instruction, effect: Effect) -> Effect:
        """Move each `implicit-def` of a tuple around an explicit operand from `writes` to `preserved`."""
        registers = [(operand, operand.register) for operand in instruction.operands if operand.register]
        if not any(operand.is_def and operand.is_implicit for operand, _ in registers):
            return effect
        explicit = {part for item, register in registers if not item.is_implicit for part in register.parts}
        writes = preserved = _NO_UNITS
        for operand, register in registers:
            is_extra = operand.is_implicit and register.bank is not Bank.SPECIAL
            if is_extra and not explicit.isdisjoint(register.parts):
                preserved += self.decode_operand(operand).writes
            else:
                writes += self.decode_operand(operand).writes
        shape = f"{effect.shape},{len(preserved)}" if preserved else effect.shape
        return effect._replace(shape=shape, writes=writes, preserved=preserved)


_COMPUTE = EffectKind.COMPUTE


def _apply_form(
    form: CanonicalForm, operand_parts: list[OperandEffect]
) -> tuple[list[OperandEffect], tuple[int, ...], tuple[int, int] | None]:
    """Return the operands in canonical order, and `Effect.order` and `Effect.commutable`."""
    order, first = form.order, form.sources.start
    parts = [operand_parts[index] for index in order]
    for index in form.masks:
        # It may be an implicit VCC, an SGPR or, as a result, the null register.
        shape = f"<mask{len(parts[index].reads)}>"
        if parts[index].is_plain and (index < first or parts[index].reads):
            parts[index] = OperandEffect(shape, *parts[index][1:])
    for index, modifier in zip(form.sources, form.modifiers, strict=False):
        parts[index] = OperandEffect(f"{parts[index].shape}:{modifier}", *parts[index][1:])
    if not form.is_commutative or parts[first].shape < parts[first + 1].shape:
        return parts, order, None
    if parts[first].shape == parts[first + 1].shape:
        return parts, order, (first, len(parts[first].reads))
    parts[first], parts[first + 1] = parts[first + 1], parts[first]
    return parts, (*order[:first], order[first + 1], order[first], *order[first + 2 :]), None


def find_fixed_operands(instruction: Instruction) -> list[int]:
    """Return the indices of the operands that a calling convention or an asm constraint fixes."""
    opcode, operands = instruction.opcode, instruction.operands
    if not _may_fix_operands(opcode):
        return []
    free = parse_inline_asm(instruction).allocatable_operands if opcode in INLINE_ASM else frozenset()
    return [index for index, operand in enumerate(operands) if operand.register and index not in free]


@cache
def _format_flags(flags: tuple[str, ...], is_def: bool) -> str:
    return "".join(f"{flag} " for flag in sorted(flags) if flag not in _LIVENESS_FLAGS) + "=" * is_def


@cache
def _may_fix_operands(opcode: str) -> bool:
    return opcode in INLINE_ASM or is_call(opcode) or is_return(opcode) or opcode.startswith("V_DUAL_")


@cache
def _get_opcode_traits(opcode: str) -> tuple[str, bool, bool]:
    """Return the canonical opcode, whether the operands describe all effects, and whether it is a fence."""
    if opcode in _SPECIAL_OPCODES or opcode.startswith("DBG_"):
        return opcode, False, opcode in INLINE_ASM
    is_special = opcode in _MOVE_WIDTHS or opcode.startswith("SI_SPILL_") or _MARKER.fullmatch(opcode)
    # A spill is marked as having side effects, but it only touches its slot.
    has_effects = has_side_effects(opcode) and not opcode.startswith("SI_SPILL_")
    is_marker = classify_opcode(opcode) in (
        InstructionClass.NONE,
        InstructionClass.CALL,
        InstructionClass.WAIT,
    )
    return get_canonical_opcode(opcode), not is_special, has_effects or is_marker or is_terminator(opcode)


@cache
def is_terminator(opcode: str) -> bool:
    is_pseudo = re.search(r"_term$|_TERMINATOR$|^SI_(?:IF|ELSE|LOOP|WATERFALL_LOOP)$|^INLINEASM_BR$", opcode)
    return bool(is_pseudo) or classify_opcode(opcode) is InstructionClass.BRANCH or is_return(opcode)


def _changes_machine_state(operand: Operand) -> bool:
    return operand.is_def and operand.register is not None and operand.register.name in _MACHINE_STATE


def _is_copy(instruction: Instruction) -> bool:
    """Return whether it copies a register unchanged to another of the same size and register file."""
    match [operand.register for operand in instruction.operands[:2]]:
        case [Register() as result, Register() as source] if instruction.def_count == 1:
            shapes = {(get_register_file(item), item.width, bool(item.half)) for item in (result, source)}
        case _:
            return False
    if (
        len(shapes) > 1
        or not get_register_file(result)
        or not all(item.is_implicit for item in instruction.operands[2:])
    ):
        return False
    if instruction.opcode == "COPY":
        return True
    # A 64-bit move may expand to two, and one that reads M0 is indexed.
    is_disjoint = result is source or not result.unit_mask & source.unit_mask
    is_move = shapes == {("v", _MOVE_WIDTHS.get(instruction.opcode), False)}
    return is_move and is_disjoint and "$m0" not in instruction.text
