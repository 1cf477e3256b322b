"""The kernel metadata of assembly or a code object, and the resources and occupancy that it implies."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from renamer.asm.resources import Resources
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily
from renamer.target import Target
from renamer.target.occupancy import compute_sgpr_occupancy
from renamer.target.processors import align_up

MAX_WORK_GROUP_SIZE = 1024
"""Also the default, for a kernel that states none."""

_DOCUMENT_START = compile_lazily(r"\.amdgpu_metadata\s*\n|AMDGPU Metadata: ")
_DOCUMENT_END = compile_lazily(r"\n(?:\.\.\.|\s*\.end_amdgpu_metadata)")
# Most of a document, as llc indents it.
_ARGUMENTS = compile_lazily(r"(?<=\n  [ -] \.args:)(?:\n      .*)+")
_INTEGER = compile_lazily(r"0x[0-9a-fA-F]{1,8}|[1-9]\d{0,9}|0")
# From LLVM (pull requests 167614 and 208046), and for gfx10.3 and later from Mesa's `lds_alloc_granularity`.
_LDS_GRANULES = {"gfx950": 1280, "gfx125.": 2048, "gfx(9|101|10-1).*": 512, ".*": 1024}


class KernelMetadata(NamedTuple):
    """The fields have the names of the metadata's keys, and are None where it lacks one."""

    vgpr_count: int | None = None
    """With the AGPRs, as `Target.count_allocated` counts them."""
    agpr_count: int | None = None
    sgpr_count: int | None = None
    vgpr_spill_count: int | None = None
    private_segment_fixed_size: int | None = None
    group_segment_fixed_size: int | None = None
    max_flat_workgroup_size: int | None = None
    wavefront_size: int | None = None


def parse_metadata(text: str, name: str | None = None) -> dict[str, KernelMetadata]:
    """By kernel symbol. `text` is assembly, or the notes of a code object. `name` is for error messages."""
    metadata = {}
    for start in _DOCUMENT_START.finditer(text):
        import yaml

        end = _DOCUMENT_END.search(text, start.end())
        document = _ARGUMENTS.sub("", text[start.end() : end.start() if end else None])
        try:
            for kernel in yaml.load(document, Loader=yaml.CBaseLoader).get("amdhsa.kernels") or []:
                values = (parse_integer(kernel.get(f".{field}")) for field in KernelMetadata._fields)
                metadata[kernel[".symbol"].removesuffix(".kd")] = KernelMetadata(*values)
        except (yaml.YAMLError, AttributeError, KeyError, TypeError):
            line = text.count("\n", 0, start.start()) + 1
            raise InputError("cannot read the kernels' metadata", name, line) from None
    return metadata


def parse_integer(text: object) -> int | None:
    """None if `text` is not an integer literal."""
    return int(text, 0) if isinstance(text, str) and _INTEGER.fullmatch(text) else None


def apply_metadata(
    used: Resources, metadata: KernelMetadata, descriptor: Mapping[str, str], target: Target
) -> Resources:
    """The resources that `metadata` states. `used` has the registers that the code names."""
    agprs = used.agprs if metadata.agpr_count is None else metadata.agpr_count
    allocated = (
        target.count_allocated(used.vgprs, agprs) if metadata.vgpr_count is None else metadata.vgpr_count
    )
    if agprs and target.count_allocated(used.vgprs, agprs) == allocated:
        vgprs = used.vgprs
    else:
        vgprs = allocated - agprs if target.unified_file else allocated
    sgprs, lds = metadata.sgpr_count or used.sgprs, metadata.group_segment_fixed_size or 0
    # The descriptor exceeds the metadata where llc pads the count to enforce a maximum occupancy.
    padded = max(allocated, parse_integer(descriptor.get("next_free_vgpr")) or 0)
    occupancy = min(
        target.compute_occupancy(padded),
        compute_sgpr_occupancy(sgprs, target),
        compute_lds_occupancy(lds, metadata.max_flat_workgroup_size, target),
    )
    return Resources(vgprs, agprs, sgprs, metadata.private_segment_fixed_size or 0, lds, occupancy)


def compute_lds_occupancy(lds_bytes: int, work_group_size: int | None, target: Target) -> int:
    """The waves per SIMD of the work groups that fit in LDS."""
    if not lds_bytes:
        return target.max_waves
    waves = target.lds_bytes // lds_bytes * count_work_group_waves(work_group_size, target)
    return max(1, min(target.max_waves, -(-waves // target.simds)))


def count_work_group_waves(work_group_size: int | None, target: Target) -> int:
    return -(-(work_group_size or MAX_WORK_GROUP_SIZE) // target.wave_size)


def get_lds_granule(target: Target) -> int:
    return next(granule for cpus, granule in _LDS_GRANULES.items() if re.fullmatch(cpus, target.cpu))


def compute_allocated_lds(lds_bytes: int, target: Target) -> int:
    """The hardware allocates whole granules, which llc's occupancy ignores."""
    return align_up(lds_bytes, get_lds_granule(target))
