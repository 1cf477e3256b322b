"""Options that several commands share."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from renamer.support.errors import InputError

if TYPE_CHECKING:
    from renamer.target.timing import Timing


def add_target_options(parser: ArgumentParser) -> None:
    parser.add_argument("--mcpu", "-mcpu", metavar="GFX", help="the GPU, where the file does not name it")
    parser.add_argument("--mattr", "-mattr", metavar="FEATURES", default="", help="as llc's -mattr")


def add_llc_option(parser: ArgumentParser) -> None:
    parser.add_argument("--llc", metavar="PATH", help="the llc to use (default: see `renamer toolchain`)")


def add_start_options(parser: ArgumentParser) -> None:
    for side in ("before", "after"):
        parser.add_argument(
            f"--start-{side}",
            f"-start-{side}",
            metavar="PASS",
            help=f"continue MIR with virtual registers {side} this llc pass",
        )


def add_function_option(parser: ArgumentParser) -> None:
    parser.add_argument("--function", metavar="NAME", help="work on this function only")


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", metavar="FILE", help="write the full report as JSON (- for stdout)")


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive integer, found '{text}'")
    return int(text)


def add_strategy_options(parser: ArgumentParser) -> None:
    """Every strategy option except `--strategy`. `get_strategy_options` reads them."""
    parser.add_argument(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="an option of the strategy"
    )
    parser.add_argument(
        "--effort", type=parse_positive_integer, metavar="N", help="candidates that a search may score"
    )
    parser.add_argument(
        "--min-frequency",
        type=parse_non_negative_number,
        metavar="F",
        help="skip blocks that run less often (the entry is 1)",
    )


def get_strategy_options(arguments: Namespace) -> dict[str, object]:
    from renamer.driver.registry import parse_options

    shorthands = {"effort": arguments.effort, "min_frequency": arguments.min_frequency}
    return {
        **parse_options(arguments.option),
        **{name: value for name, value in shorthands.items() if value is not None},
    }


def add_cost_options(parser: ArgumentParser) -> None:
    """`load_timing_options` reads them."""
    parser.add_argument("--timing", metavar="FILE", help="the cycle model's timing file")
    parser.add_argument(
        "--memory-scale", type=float, default=1.0, metavar="X", help="multiply the model's memory latencies"
    )
    parser.add_argument(
        "--waves",
        type=parse_positive_integer,
        metavar="N",
        help="model throughput at N waves per SIMD (default: each function's occupancy)",
    )


def load_timing_options(arguments: Namespace) -> "Timing":
    from renamer.target.timing import load_timing

    return load_timing(arguments.timing, arguments.memory_scale, arguments.waves)


def add_measure_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--measure",
        metavar="COMMAND",
        default="",
        help="use the time that COMMAND prints for a code object, whose path replaces {} or comes last",
    )


def parse_non_negative_number(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a non-negative number, found '{text}'")


def validate_output_paths(output_paths: Sequence[str | None], input_paths: Sequence[str]) -> None:
    """Raise InputError if a path in `output_paths` is repeated, cannot be created or is in `input_paths`."""
    seen = set()
    for path in filter(None, output_paths):
        real_path = os.path.realpath(path)
        if real_path in seen:
            raise InputError(f"output path '{path}' is given twice")
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(real_path)):
            raise InputError("cannot write: it is a directory, or its directory does not exist", path)
        if os.path.isfile(path) and real_path in map(os.path.realpath, input_paths):
            raise InputError(f"output path '{path}' would overwrite an input file")
        seen.add(real_path)
