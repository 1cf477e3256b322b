"""Registers, memory and occupancy, from llc's comments. With calls they are expressions over symbols."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce

from renamer.asm.reader import AsmFunction, unquote_symbol
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily
from renamer.target import Target
from renamer.target.occupancy import compute_sgpr_occupancy
from renamer.target.processors import align_up

_SYMBOL = compile_lazily(r'"(?:[^"\\]|\\.)*"|(?<![\w.$])[A-Za-z_.$][\w.$]*+(?!\()')
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
}


@dataclass(frozen=True)
class Resources:
    """What a function needs, with what its callees need."""

    vgprs: int
    agprs: int
    sgprs: int
    scratch: int  # bytes for each lane
    lds: int  # bytes for each workgroup
    occupancy: int  # waves for each SIMD; for a function that is no kernel, what its registers allow


class ExpressionEvaluator:
    """The assembler's expressions, as far as llc uses them for resources."""

    def __init__(self, symbols: Mapping[str, str], target: Target) -> None:
        self._symbols = symbols
        self._target = target
        self._values: dict[str, int] = {}

    def value(self, expression: str) -> int:
        if expression.isascii() and expression.isdigit() and len(expression) < 20:
            return int(expression)
        visited = set()
        stack = self._find_unevaluated_symbols(expression)
        while stack:
            symbol = stack[-1]
            if symbol not in self._symbols:
                raise InputError(f"the symbol {symbol} is not defined")
            if symbol not in visited:
                visited.add(symbol)
                stack += [
                    name
                    for name in self._find_unevaluated_symbols(self._symbols[symbol])
                    if name not in visited
                ]
            else:
                self._values[stack.pop()] = self._compute(self._symbols[symbol])
        return self._compute(expression)

    def _find_unevaluated_symbols(self, expression: str) -> list[str]:
        return [name for name in map(unquote_symbol, _SYMBOL.findall(expression)) if name not in self._values]

    def _compute(self, expression: str) -> int:
        # A symbol with no value yet is part of a recursion, and adds nothing to it.
        numeric = _SYMBOL.sub(lambda match: str(self._values.get(unquote_symbol(match[0]), 0)), expression)
        try:
            return self._evaluate_node(ast.parse(numeric.replace("or(", "or_("), mode="eval").body)
        except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
            raise InputError(f"cannot evaluate {expression[:200]}") from None

    def _evaluate_node(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._evaluate_node(left), self._evaluate_node(right))
            case ast.Call(ast.Name(name), arguments):
                return self._evaluate_call(name, [self._evaluate_node(argument) for argument in arguments])
        raise ValueError

    def _evaluate_call(self, name: str, arguments: list[int]) -> int:
        generation = self._target.generation
        match name, arguments:
            case "max", _:
                return max(arguments)
            case "or_", _:
                return reduce(operator.or_, arguments, 0)
            case "alignto", [number, alignment]:
                return align_up(number, alignment)
            case "totalnumvgprs", [agprs, vgprs]:
                return self._target.count_allocated(vgprs, agprs)
            case "extrasgprs", [vcc, flat_scratch, xnack]:
                if generation < 10 and (flat_scratch or self._target.architected_flat_scratch):
                    return 6
                return 4 if xnack and generation < 10 else 2 * bool(vcc)
            case "occupancy", [max_waves, granule, file_size, _, initial_occupancy, sgprs, vgprs]:
                by_vgprs = max(1, file_size // align_up(max(1, vgprs), granule))
                return min(
                    max_waves, initial_occupancy, by_vgprs, compute_sgpr_occupancy(sgprs, self._target)
                )
        raise ValueError


def read_resources(function: AsmFunction, evaluator: ExpressionEvaluator, target: Target) -> Resources:
    info = function.info
    if "NumVgprs" not in info:
        raise InputError(f"the assembly does not give the resources of {function.name}")
    vgprs, agprs = evaluator.value(info["NumVgprs"]), evaluator.value(info.get("NumAgprs", "0"))
    return Resources(
        vgprs,
        agprs,
        sgprs=evaluator.value(info.get("TotalNumSgprs") or info.get("NumSgprs", "0")),
        scratch=evaluator.value(info.get("ScratchSize", "0")),
        lds=evaluator.value(info.get("LDSByteSize", "0").partition(" bytes")[0]),
        occupancy=evaluator.value(info["Occupancy"])
        if "Occupancy" in info
        else target.compute_occupancy(vgprs, agprs),
    )
