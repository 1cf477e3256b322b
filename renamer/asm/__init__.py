"""Final assembly: the one reader, its map back to MIR, and the cycle model."""

from typing import TYPE_CHECKING

from renamer.support.exports import import_export

if TYPE_CHECKING:
    from renamer.asm.cost.counts import Counts as Counts
    from renamer.asm.cost.function_cost import FunctionCost as FunctionCost
    from renamer.asm.cost.listing import Listing as Listing
    from renamer.asm.cost.listing import TimedBlock as TimedBlock
    from renamer.asm.cost.listing import TimedInstruction as TimedInstruction
    from renamer.asm.cost.models import CostModel as CostModel
    from renamer.asm.cost.models import LatencyModel as LatencyModel
    from renamer.asm.cost.models import ThroughputModel as ThroughputModel
    from renamer.asm.cost.standalone import read_listings as read_listings
    from renamer.asm.cost.standalone import score_assembly as score_assembly
    from renamer.asm.hazards import Hazard as Hazard
    from renamer.asm.instructions import AsmInstruction as AsmInstruction
    from renamer.asm.measurement import Measurement as Measurement
    from renamer.asm.measurement import measure as measure
    from renamer.asm.measurement import measure_direct as measure_direct
    from renamer.asm.origins import Origin as Origin
    from renamer.asm.reader import AsmBlock as AsmBlock
    from renamer.asm.reader import AsmFunction as AsmFunction
    from renamer.asm.reader import Assembly as Assembly
    from renamer.asm.reader import read_assembly as read_assembly
    from renamer.asm.resources import Resources as Resources

# Imported on first use: no command needs them all.
_EXPORT_MODULES = {
    "AsmBlock": "reader",
    "AsmFunction": "reader",
    "AsmInstruction": "instructions",
    "Assembly": "reader",
    "CostModel": "cost.models",
    "Counts": "cost.counts",
    "FunctionCost": "cost.function_cost",
    "Hazard": "hazards",
    "LatencyModel": "cost.models",
    "Listing": "cost.listing",
    "Measurement": "measurement",
    "Origin": "origins",
    "Resources": "resources",
    "ThroughputModel": "cost.models",
    "TimedBlock": "cost.listing",
    "TimedInstruction": "cost.listing",
    "measure": "measurement",
    "measure_direct": "measurement",
    "read_assembly": "reader",
    "read_listings": "cost.standalone",
    "score_assembly": "cost.standalone",
}
__all__ = list(_EXPORT_MODULES)


def __getattr__(name: str) -> object:
    return import_export(__name__, _EXPORT_MODULES, name)
