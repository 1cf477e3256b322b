"""Processors and their register files."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from renamer.mir import Function
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily
from renamer.target.tables import load_json_table

AGPR_OFFSET_GRANULE = 4
"""In a unified file, a0 follows the last VGPR at a multiple of this."""
ADDRESSABLE_AGPRS = 256
_DYNAMIC_BLOCK_SIZES = ("16", "32")
_BEFORE_GFX9 = compile_lazily(
    r"gfx[678]\w\w|tahiti|pitcairn|verde|hainan|oland|kaveri|hawaii|kabini|mullins|bonaire"
    r"|carrizo|iceland|tonga|fiji|polaris1[01]|tongapro|stoney"
)
_MAX_DYNAMIC_BLOCKS = 8
_GENERIC_MEMBERS = {
    "gfx9-generic": "gfx90[02469c]",
    "gfx9-4-generic": "gfx9(42|50)",
    "gfx10-1-generic": "gfx101.",
    "gfx10-3-generic": "gfx103.",
    "gfx11-generic": "gfx11[05].",
    "gfx12-generic": "gfx120.",
}


def align_up(count: int, granule: int) -> int:
    return -(-count // granule) * granule


@dataclass(frozen=True)
class Target:
    """A processor in one mode."""

    cpu: str
    features: str
    """The features requested in addition to the processor's own, as `-mattr` spells it."""
    generation: int
    wave_size: int
    has_agprs: bool
    unified_file: bool
    """Whether VGPRs and AGPRs share one file."""
    aligned_tuples: bool
    """Whether a vector tuple must start at an even register."""
    has_vopd: bool
    xnack: bool
    """Whether XNACK may be on."""
    max_waves: int
    addressable_vgprs: int
    file_size: int
    """The vector registers that the waves of one SIMD share."""
    granule: int
    """Vector registers are allocated in multiples of this."""
    lds_bytes: int
    """The LDS that the work groups of one CU, or one WGP, share."""
    simds: int
    """In that CU or WGP."""
    barriers: int
    architected_flat_scratch: bool
    dynamic_vgprs: bool = False
    """Whether a wave allocates its VGPRs as it runs, `granule` at a time."""

    def count_allocated(self, vgprs: int, agprs: int = 0) -> int:
        """The register count that decides occupancy."""
        if self.unified_file and agprs:
            return align_up(vgprs, AGPR_OFFSET_GRANULE) + agprs
        return max(vgprs, agprs)

    def compute_occupancy(self, vgprs: int, agprs: int = 0) -> int:
        """Waves per SIMD, as far as vector registers limit them."""
        count = align_up(max(self.count_allocated(vgprs, agprs), 1), self.granule)
        return max(1, min(self.max_waves, self.file_size // count))

    def get_max_registers(self, waves: int) -> int:
        """The largest result of `count_allocated` that allows this many waves."""
        addressable = self.addressable_vgprs + (ADDRESSABLE_AGPRS if self.unified_file else 0)
        return min(addressable, self.file_size // waves // self.granule * self.granule)


def get_processor_names() -> list[str]:
    return list(load_json_table("processors"))


@cache
def get_member_processors(cpu: str) -> tuple[str, ...]:
    """The processors that run code compiled for `cpu`: the members of a generic target, else `cpu` itself."""
    return tuple(name for name in get_processor_names() if re.fullmatch(_GENERIC_MEMBERS.get(cpu, cpu), name))


@lru_cache(maxsize=256)
def target_named(cpu: str, mattr: str = "") -> Target:
    """`cpu` is a processor, or a target ID such as `gfx90a:xnack-`."""
    cpu, requested = _split_target_id(cpu)
    processor = load_json_table("processors").get(cpu)
    if processor is None and _BEFORE_GFX9.fullmatch(cpu):
        raise InputError(f"'{cpu}' is too old: renamer knows gfx9 and later")
    if processor is None:
        raise InputError(
            f"unknown processor '{cpu}'; --mcpu takes one of: {', '.join(get_processor_names())}"
        )
    requested += [feature.strip() for feature in mattr.split(",") if feature.strip()]
    # As in llc, the last mention of a feature wins.
    switches = {feature.lstrip("+-").lower(): feature[0] != "-" for feature in requested}
    features = {name for name in (*processor["features"], *switches) if switches.get(name, True)}

    supported_sizes = list(processor["wave_sizes"])
    sizes = [size for size in ("32", "64") if f"wavefrontsize{size}" in features] or supported_sizes[:1]
    if len(sizes) > 1:
        raise InputError("the features ask for both wavefrontsize32 and wavefrontsize64")
    if sizes[0] not in supported_sizes:
        raise InputError(f"{cpu} has no wave{sizes[0]} mode")

    has_wgps = processor["generation"] >= 10
    wgp_mode = has_wgps and "cumode" not in features
    return Target(
        cpu=cpu,
        features=",".join(requested),
        generation=processor["generation"],
        wave_size=int(sizes[0]),
        has_agprs="mai-insts" in features,
        unified_file="gfx90a-insts" in features,
        aligned_tuples="vgpr-align2" in features,
        has_vopd="vopd" in features and sizes[0] == "32",
        xnack="xnack-support" in features and switches.get("xnack", True),
        addressable_vgprs=processor["addressable_vgprs"],
        lds_bytes=processor["lds_bytes"] * (2 if wgp_mode else 1),
        simds=2 if has_wgps and not wgp_mode and "gfx1250-insts" not in features else 4,
        barriers=32 if wgp_mode else 16,
        architected_flat_scratch="architected-flat-scratch" in features,
        **processor["wave_sizes"][sizes[0]],
    )


def get_member_targets(target: Target) -> list[Target]:
    """`target` on each processor that runs its code."""
    members = get_member_processors(target.cpu)
    if members == (target.cpu,) or target.dynamic_vgprs:
        return [replace(target, cpu=cpu) for cpu in members]
    return [target_named(cpu, target.features) for cpu in members]


def target_of(function: Function, mcpu: str | None = None, mattr: str = "") -> Target:
    """As llc decides: `"target-cpu"` overrides `mcpu`, and `mattr` overrides `"target-features"`."""
    try:
        default_cpu, id_features = _split_target_id(mcpu or "")
        cpu = function.attributes.get("target-cpu") or default_cpu
        if not cpu:
            raise InputError(f"'{function.name}' does not name its processor; give one, as in --mcpu gfx942")
        features = [function.attributes.get("target-features", ""), *id_features, mattr]
        target = target_named(cpu, ",".join(features))
    except InputError as error:
        raise InputError(error.cause, function.path, function.line) from None
    block = function.attributes.get(
        "amdgpu-dynamic-vgpr-block-size", function.info.get("dynamicVGPRBlockSize")
    )
    if str(block) not in _DYNAMIC_BLOCK_SIZES or target.unified_file:
        return target
    granule = int(str(block))
    addressable = min(target.addressable_vgprs, _MAX_DYNAMIC_BLOCKS * granule)
    return replace(target, dynamic_vgprs=True, granule=granule, addressable_vgprs=addressable)


def _split_target_id(target_id: str) -> tuple[str, list[str]]:
    cpu, *settings = target_id.strip().split(":")
    if not all(re.fullmatch(r"(?:xnack|sramecc)[+-]", setting) for setting in settings):
        raise InputError(f"cannot read the target ID '{target_id}'; expected one like gfx90a:sramecc+:xnack-")
    return cpu, [setting[-1] + setting[:-1] for setting in settings]
