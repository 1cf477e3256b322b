"""Instruction timing in cycles, from a data file that a user can replace."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from renamer.support.errors import InputError
from renamer.support.files import StrPath, get_display_name
from renamer.support.patterns import compile_lazily
from renamer.target.instruction_classes import (
    MEMORY_CLASSES,
    VECTOR_ALU_CLASSES,
    InstructionClass,
    classify_opcode,
)
from renamer.target.issue_simulator import LDS, MATRIX, TRANSCENDENTAL, VALU, VECTOR_MEMORY
from renamer.target.processors import Target
from renamer.target.throughput import UnitDemand
from renamer.target.timing_file import MAX_CYCLES, Rule, read_rules

__all__ = ["DEFAULT_TIMING_FILE", "InstructionClass", "InstructionTiming", "Timing", "load_timing"]

DEFAULT_TIMING_FILE = Path(__file__).with_name("timing.yaml")
MAX_WAVES = 64
_DWORD_COUNT = compile_lazily(
    r"dwordx(\d)|_format_(xyz?w?)(?![a-z])|(?:_[biuf]|spill_\D+)(64|96|\d{3,4})(?!\d)|_x(2)"
)
_TWO_ADDRESSES = compile_lazily("ds_(read2|write2|wrxchg2|.*_2addr)")


@dataclass(frozen=True, slots=True)
class InstructionTiming:
    """timing.yaml describes the fields."""

    kind: InstructionClass
    issue: int = 0
    latency: int = 0
    busy: int = 0
    carry_latency: int = 0
    to_scalar: int = 0
    to_branch: int = 0
    to_memory: int = 0
    bank_conflict: int = 0
    demand: UnitDemand = field(default_factory=UnitDemand)
    transfer: tuple[int, int] | None = None
    units: tuple[tuple[int, int], ...] = field(init=False)
    """`transfer` and `units` are as in `IssueInfo`."""

    def __post_init__(self) -> None:
        used = [
            (unit, int(self.demand[unit])) for unit in (VALU, TRANSCENDENTAL, MATRIX) if self.demand[unit]
        ]
        object.__setattr__(
            self, "units", tuple((unit, cycles * (cycles > self.issue)) for unit, cycles in used)
        )

    def get_latency_to(self, reader: InstructionClass) -> int:
        """The latency that replaces `latency`, if longer, for a reader in another pipeline; else 0."""
        if reader is InstructionClass.SALU:
            return self.to_scalar
        if reader is InstructionClass.BRANCH:
            return self.to_branch
        return self.to_memory if reader in MEMORY_CLASSES else 0

    def extend(self, cycles: int) -> "InstructionTiming":
        """The timing of an ALU instruction that executes for `cycles` longer, as with a bank conflict."""
        return replace(
            self,
            issue=self.issue + (0 if self.busy else cycles),
            latency=self.latency + cycles,
            busy=self.busy and self.busy + cycles,
            demand=UnitDemand(*(demand and demand + cycles for demand in self.demand)),
        )


@dataclass(frozen=True)
class Timing:
    rules: tuple[Rule, ...]
    memory_scale: float = 1.0
    source: str = field(default="", compare=False, repr=False)
    waves: int | None = None
    """The waves per SIMD at which throughput is modelled; None for each function's occupancy."""
    _cache: dict[tuple[str, str, int], InstructionTiming] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def of(self, name: str, target: Target) -> InstructionTiming:
        """The timing of an assembly mnemonic or a MIR opcode."""
        key = (name, target.cpu, target.wave_size)
        if key not in self._cache:
            self._cache[key] = self._apply_rules(name.lower(), target)
        return self._cache[key]

    @cached_property
    def rules_text(self) -> str:
        """A cache key for the rules. Unlike the `repr` of a set, it is the same in every process."""
        return repr(
            [
                (rule.gpus, sorted(kind.name for kind in rule.kinds), rule.opcodes, rule.values)
                for rule in self.rules
            ]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Timing, (self.rules, self.memory_scale, self.source, self.waves)  # omits `_cache`

    def _apply_rules(self, name: str, target: Target) -> InstructionTiming:
        kind = classify_opcode(name)
        if kind is InstructionClass.NONE:
            return InstructionTiming(kind)
        values: dict[str, int] = {}
        for opcodes, rule_values in _select_rules(self, target.cpu, kind):
            if opcodes.match(name):
                values.update(rule_values)
        if "issue" not in values:
            raise InputError(f"no rule gives `issue` for {name} on {target.cpu}", self.source)
        issue, latency, passes = values["issue"], values.get("latency", 0), 1
        busy = values.get("busy", 0) if kind is InstructionClass.MATRIX else 0
        if kind in MEMORY_CLASSES:
            latency = round(latency * self.memory_scale)
        elif kind in VECTOR_ALU_CLASSES and target.generation >= 10 and target.wave_size == 64:
            passes = values.get("wave64_passes", 2)
        latency = max(issue * passes, latency + issue * (passes - 1), busy)
        demand, transfer = _compute_demand(name, values, passes, target.wave_size), None
        if kind in MEMORY_CLASSES and "bandwidth" in values:
            # A wave that runs alone also has the bandwidth of the CU's other SIMDs.
            unit = LDS if kind is InstructionClass.LDS else VECTOR_MEMORY
            transfer = unit, math.ceil(demand[unit] / (2 if target.generation >= 10 else 4))
        return InstructionTiming(
            kind,
            issue * passes,
            latency,
            busy,
            values.get("carry_latency", 0) and values["carry_latency"] * passes,
            values.get("to_scalar", 0),
            values.get("to_branch", 0),
            values.get("to_memory", 0),
            values.get("bank_conflict", 0),
            demand,
            transfer,
        )

    def __repr__(self) -> str:
        return f"<Timing {self.source}: {len(self.rules)} rules>"


@lru_cache(maxsize=1024)
def _select_rules(
    timing: Timing, cpu: str, kind: InstructionClass
) -> list[tuple[re.Pattern[str], tuple[tuple[str, int], ...]]]:
    return [
        (re.compile(rule.opcodes), rule.values)
        for rule in timing.rules
        if kind in rule.kinds and re.fullmatch(rule.gpus, cpu)
    ]


def _compute_demand(name: str, values: dict[str, int], passes: int, wave_size: int) -> UnitDemand:
    kind, issue = classify_opcode(name), values["issue"]
    if kind in VECTOR_ALU_CLASSES:
        valu = values.get("valu", issue) * passes
        if kind is InstructionClass.MATRIX and (busy := values.get("busy")):
            return UnitDemand(valu=min(valu, busy), matrix=busy)
        default = issue if kind is InstructionClass.TRANSCENDENTAL else 0
        return UnitDemand(valu=valu, transcendental=values.get("transcendental", default) * passes)
    if kind is InstructionClass.SALU or kind is InstructionClass.SCALAR_LOAD:
        return UnitDemand(scalar=issue)
    if kind not in MEMORY_CLASSES:
        return UnitDemand()
    transfer = 4 * _count_dwords(name) * wave_size / values.get("bandwidth", math.inf)
    cycles = max(issue, math.ceil(transfer))
    return UnitDemand(lds=cycles) if kind is InstructionClass.LDS else UnitDemand(vector_memory=cycles)


def _count_dwords(name: str) -> int:
    """The dwords per lane that a memory instruction transfers; 1 if `name` gives no size."""
    count = 1
    if size := _DWORD_COUNT.search(name):
        count = len(size[2]) if size[2] else int(size[3]) // 32 if size[3] else int(size[1] or size[4])
    return 2 * count if _TWO_ADDRESSES.match(name) else count


def load_timing(path: StrPath | None = None, memory_scale: float = 1.0, waves: int | None = None) -> Timing:
    """Read a timing file, by default the built-in one.

    `memory_scale` multiplies every memory latency. `waves` replaces the occupancy in throughput figures.
    """
    if not (math.isfinite(memory_scale) and 0 < memory_scale <= MAX_CYCLES):
        raise InputError(f"the memory scale must be above 0 and at most {MAX_CYCLES}, not {memory_scale}")
    if waves is not None and not (isinstance(waves, int) and 1 <= waves <= MAX_WAVES):
        raise InputError(f"the wave count must be an integer from 1 to {MAX_WAVES}, not {waves}")
    timing = _load_default_timing() if path is None else _read_timing(path)
    if memory_scale == 1 and waves is None:
        return timing
    return replace(timing, memory_scale=float(memory_scale), waves=waves)


def override_waves(timing: Timing | None, waves: int | None) -> Timing:
    """Return `timing`, by default the built-in one, at `waves` waves per SIMD unless `waves` is None."""
    default = load_timing(waves=waves)
    return default if timing is None else timing if waves is None else replace(timing, waves=waves)


@cache
def _load_default_timing() -> Timing:
    return _read_timing(DEFAULT_TIMING_FILE)


def _read_timing(path: StrPath) -> Timing:
    return Timing(read_rules(path), source=get_display_name(path))
