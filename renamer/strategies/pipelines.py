"""How a candidate is generated: a start point, and the passes that run on each of its blocks."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from renamer.analysis import Web
from renamer.mir import Block
from renamer.regalloc import Assignment

MayMove = Callable[[Web], bool]
BlockPass = Callable[[Assignment, Block, MayMove], object]


class StartPoint(Enum):
    ORIGINAL = auto()
    PACKED = auto()
    """The original packed into its lowest registers, which defragments free registers for tuples."""
    MERGED_BEST = auto()


class CandidatePipeline(NamedTuple):
    start: StartPoint
    passes: list[BlockPass]
    is_cross_block: bool = False
    """Webs that cross blocks may move, which ties those blocks together as one choice."""


def create_move_filter(locked_blocks: set[int], tuples: bool, cross_block: bool) -> MayMove:
    """A predicate for the webs that may move. One that is live in any of `locked_blocks` may not."""
    return lambda web: (
        (tuples or web.width == 1)
        and (web.is_local or (cross_block and locked_blocks.isdisjoint(web.blocks)))
    )
