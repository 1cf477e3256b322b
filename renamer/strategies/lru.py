"""The least-recently-used renamer of GCC's regrename and others, on webs of any width."""

from collections.abc import Callable

from renamer.analysis import Web
from renamer.mir import VECTOR_REGISTER_COUNT, Block
from renamer.regalloc import Assignment
from renamer.regalloc.live_reg_matrix import iterate_bits


def rename(assignment: Assignment, min_frequency: float = 0.0) -> None:
    """Give each local web the registers that were used least recently, including gaps between live ranges."""
    for block in assignment.hot_blocks(min_frequency):
        rename_block(assignment, block, lambda web: web.is_local)


def rename_block(
    assignment: Assignment, block: Block, may_move: Callable[[Web], bool], stride: int = 1
) -> None:
    """Webs move by multiples of `stride`."""
    last_used = [0] * VECTOR_REGISTER_COUNT
    seen = set()
    for segment in assignment.analysis.get_segments(block):
        web = assignment.analysis.webs_by_segment[segment]
        if web not in seen and may_move(web):
            current = assignment.register_of(web)
            free = iterate_bits(assignment.legal_starts(web))
            if stride > 1:
                free = (start for start in free if (start - current) % stride == 0)
            get_last_use = (
                last_used.__getitem__
                if web.width == 1
                else lambda start, width=web.width: max(last_used[start : start + width])
            )
            if (best := min([current, *free], key=get_last_use)) != current:
                assignment.move(web, best)
        seen.add(web)
        last_used[assignment.get_segment_register(segment)] = segment.end
