"""Hardware hazards that llc can leave in its output. `renamer.asm.hazards` finds their instances."""

import re
from functools import cache
from typing import NamedTuple

from renamer.target.processors import Target, get_member_processors

_LLVM = "https://github.com/llvm/llvm-project"
_RECOGNIZER = f"{_LLVM}/blob/main/llvm/lib/Target/AMDGPU/GCNHazardRecognizer.cpp"
_MFMA_PROCESSORS = "gfx9(08|0a|4.|50)"


class HazardRule(NamedTuple):
    name: str
    processors: str
    """A regular expression for the whole name of each affected processor."""
    description: str
    source: str
    """The URL of the report or the code that states the rule."""

    def applies_to(self, cpu: str) -> bool:
        """A generic target has the rules of all its members."""
        return any(re.fullmatch(self.processors, member) for member in get_member_processors(cpu))


HAZARD_RULES = {
    rule.name: rule
    for rule in (
        HazardRule(
            "vopd_source_parity",
            "gfx11..",
            "The X and Y halves of a VOPD read distinct VGPRs of equal parity as src0, or as src1, "
            "which can lose the interlock on one of them.",
            f"{_LLVM}/pull/220348",
        ),
        HazardRule(
            "vopd_dpp_read",
            "gfx1150",
            "A VOPD reads the result of a DPP instruction within 26 wait states.",
            "https://github.com/ROCm/aotriton/issues/183",
        ),
        HazardRule(
            "vopd3_last_vgpr",
            "gfx125.",
            "The Y half of a VOPD3 whose X half is a 64-bit operation reads the last VGPR of the wave.",
            f"{_LLVM}/pull/224741",
        ),
        HazardRule(
            "wmma_coexecution",
            "gfx125.",
            "An instruction accesses the result of a WMMA that is still executing, or overwrites its A, B "
            "or index operand.",
            f"{_LLVM}/pull/183573",
        ),
        HazardRule(
            "wmma_src_c_overwrite",
            "gfx125.",
            "A VALU instruction overwrites the C operand of a WMMA that is still executing.",
            f"{_LLVM}/issues/222932",
        ),
        HazardRule(
            "trans_coexecution",
            "gfx125.",
            "The VALU instruction after a transcendental reads its result or overwrites its source.",
            f"{_LLVM}/pull/149024",
        ),
        HazardRule(
            "mfma_accumulator_opcode",
            "gfx950",
            "An MFMA accumulates onto the result of an MFMA with another opcode, without the wait states "
            "of a partial overlap.",
            f"{_LLVM}/pull/218363",
        ),
        HazardRule(
            "mfma_result_access",
            _MFMA_PROCESSORS,
            "An instruction reads or overwrites the result of an MFMA that is still executing.",
            f"{_LLVM}/pull/222040",
        ),
        HazardRule(
            "mfma_src_c_overwrite",
            _MFMA_PROCESSORS,
            "An instruction overwrites the C operand of an MFMA that is still reading it.",
            _RECOGNIZER,
        ),
        HazardRule(
            "store_data_overwrite",
            "gfx9..",
            "A VALU instruction overwrites the data that a store of more than 64 bits is still reading.",
            f"{_LLVM}/pull/197267",
        ),
        HazardRule(
            "dst_sel_forwarding",
            "gfx9(4.|50)",
            "A VALU instruction accesses a register directly after SDWA or op_sel wrote a part of it.",
            f"{_LLVM}/pull/100276",
        ),
        HazardRule(
            "inline_asm_valu_result",
            "gfx9..",
            "A VALU result is read too early, and llc cannot see it because one side is inline assembly.",
            _RECOGNIZER,
        ),
    )
}


def get_hazard_rule(name: str) -> HazardRule:
    return HAZARD_RULES[name]


def get_hazard_rule_names(target: Target) -> frozenset[str]:
    """The names of the rules that apply to `target`."""
    return get_applicable_rule_names(target.cpu)


@cache
def get_applicable_rule_names(cpu: str) -> frozenset[str]:
    return frozenset(name for name, rule in HAZARD_RULES.items() if rule.applies_to(cpu))
