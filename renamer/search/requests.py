"""What a search yields to have llc score its candidates."""

from collections.abc import Generator
from typing import Any, NamedTuple

from renamer.regalloc import Assignment


class FinalCandidate(NamedTuple):
    """A candidate that the search expects to return, so that one llc run can score and verify it."""

    assignment: Assignment


Request = Assignment | list[Assignment] | FinalCandidate
"""What a search yields. It receives a FunctionCost, or None without llc; for a list, a list of those."""
Search = Generator[Request, Any, Assignment | None]
Scoring = Generator[Request, Any, None]
