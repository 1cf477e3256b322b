"""The machine CFG, its frequencies and its loops."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from renamer.analysis.block_frequency import compute_block_frequencies
from renamer.mir import Function, Successor
from renamer.support.graph import Loop, compute_predecessors, compute_reverse_postorder, find_loops

if TYPE_CHECKING:
    from networkx import DiGraph


@dataclass(frozen=True, eq=False)
class Cfg:
    """Blocks are named by their numbers."""

    edges: dict[int, list[tuple[int, float]]]
    """Each block's successors with their probabilities, in layout order."""

    @cached_property
    def successors(self) -> dict[int, list[int]]:
        return {block: [target for target, _ in edges] for block, edges in self.edges.items()}

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        return compute_predecessors(self.successors)

    @cached_property
    def order(self) -> list[int]:
        """The reachable blocks in reverse postorder. The first is the entry."""
        return compute_reverse_postorder(self.successors, next(iter(self.edges))) if self.edges else []

    @cached_property
    def frequency(self) -> dict[int, float]:
        """Executions for one entry to the function; 0 for an unreachable block."""
        return compute_block_frequencies(self.edges, self.order[0]) if self.edges else {}

    @cached_property
    def graph(self) -> "DiGraph[int]":
        """For networkx. Nodes have a `frequency`, and edges a `probability`."""
        import networkx

        graph: DiGraph[int] = networkx.DiGraph()
        for block, edges in self.edges.items():
            graph.add_node(block, frequency=self.frequency[block])
            graph.add_weighted_edges_from(((block, *edge) for edge in edges), weight="probability")
        return graph

    @cached_property
    def loops(self) -> list[Loop]:
        """Outermost first."""
        return find_loops(self.successors, self.order[0]) if self.edges else []


def build_cfg(function: Function) -> Cfg:
    return Cfg({block: _compute_probabilities(listed) for block, listed in function.successors().items()})


def _compute_probabilities(successors: tuple[Successor, ...]) -> list[tuple[int, float]]:
    # Like LLVM, give no edge a weight of zero.
    weights: dict[int, int] = {}
    for number, weight in successors:
        weights[number] = weights.get(number, 0) + (weight or 1)
    total = sum(weights.values())
    return [(number, weight / total) for number, weight in weights.items()]
