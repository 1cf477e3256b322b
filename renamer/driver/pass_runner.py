"""Runs one pass on every function of a module."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from renamer.driver.plugins import PassCrashed, isolate_user_code
from renamer.driver.registry import Pass
from renamer.regalloc import Assignment, Editor
from renamer.search.requests import FinalCandidate

if TYPE_CHECKING:
    from renamer.asm import FunctionCost

Scorer = Callable[[Sequence[Assignment], bool], Sequence["FunctionCost | None"]]
"""From candidates, and whether all are expected to be the results, to their costs."""


def run_pass(pass_: Pass, inputs: Mapping[str, Assignment], score: Scorer) -> dict[str, Assignment]:
    """The pass's result for each function. Searches advance in lockstep, so one llc run scores them all."""
    results = {}
    searches = {}
    for name, assignment in inputs.items():
        with _attribute_errors(pass_, name):
            result = pass_.run(assignment)
            if isinstance(result, Generator):
                searches[name] = result
            else:
                results[name] = _convert_result(result, assignment)

    replies: dict[str, object] = dict.fromkeys(searches)
    while replies:
        requests, candidates = {}, []
        for name, reply in replies.items():
            with _attribute_errors(pass_, name):
                try:
                    request = requests[name] = searches[name].send(reply)
                except StopIteration as finished:
                    results[name] = _convert_result(finished.value, inputs[name])
                else:
                    items = request if isinstance(request, list | FinalCandidate) else [request]
                    candidates += [_convert_result(item, inputs[name]) for item in items]
        is_final = all(isinstance(item, FinalCandidate) for item in requests.values())
        costs = iter(score(candidates, is_final) if candidates else ())
        replies = {
            name: list(islice(costs, len(request))) if isinstance(request, list) else next(costs)
            for name, request in requests.items()
        }
    return {name: results[name] for name in inputs}


def _convert_result(result: object, given: Assignment) -> Assignment:
    result = result.commit(prove=False) if isinstance(result, Editor) else given if result is None else result
    if not isinstance(result, Assignment) or all(
        step.analysis is not given.analysis for step in result.history
    ):
        raise TypeError(f"a pass returns None, or a copy or an editor of its assignment, not {result!r}")
    return result


@contextmanager
def _attribute_errors(pass_: Pass, function: str) -> Generator[None, None, None]:
    try:
        with isolate_user_code():
            yield
    except PassCrashed as crash:
        raise PassCrashed(f"{pass_.name} in {function}:\n{crash}", crash.crash) from crash.__cause__
