"""`renamer analyze`."""

import os
import shutil
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from renamer.cli import options
from renamer.cli.main import BAD_INPUT
from renamer.cli.progress import show_progress_bar
from renamer.support.errors import InputError
from renamer.support.files import get_display_name, read_bytes, write_atomically, write_json
from renamer.support.verdict import Verdict

if TYPE_CHECKING:
    from renamer.target.timing import Timing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="MIR, IR, a Triton dump, a log, assembly, a binary or a directory (- for stdin)",
    )
    parser.add_argument("--html", metavar="FILE", help="write one self-contained page (- for stdout)")
    parser.add_argument("--no-llc", action="store_true", help="estimate from the MIR alone")
    parser.add_argument(
        "--effort", type=options.parse_positive_integer, metavar="N", help="candidates for the trial renaming"
    )
    add_assembly_options(parser)


def add_assembly_options(parser: ArgumentParser) -> None:
    """The options that `analyze` shares with `diff`."""
    parser.add_argument(
        "--top", type=options.parse_positive_integer, metavar="N", help="rows in each ranking"
    )
    parser.add_argument("--function", metavar="NAME", help="a mangled or demangled name, or a glob")
    parser.add_argument(
        "--trip-count",
        type=_parse_trip_count,
        action="append",
        default=[],
        metavar="LABEL=N",
        help="the iterations of the loop that starts at LABEL in assembly or a code object (default: 32)",
    )
    parser.add_argument(
        "--save-listings",
        metavar="DIRECTORY",
        help="write the generated MIR, assembly or disassembly that line numbers refer to",
    )
    options.add_target_options(parser)
    options.add_llc_option(parser)
    options.add_cost_options(parser)
    options.add_json_option(parser)


def _parse_trip_count(text: str) -> tuple[str, float]:
    label, separator, count = text.rpartition("=")
    if not (label and separator):
        raise ArgumentTypeError(f"expected LABEL=N, found '{text}'")
    return label, options.parse_non_negative_number(count)


def main(arguments: Namespace) -> int:
    from renamer.inputs.formats import is_final_code

    options.validate_output_paths([arguments.json, arguments.html], arguments.paths)
    timing = options.load_timing_options(arguments)
    path, *others = arguments.paths
    if others or os.path.isdir(path):
        return _analyze_paths(arguments, timing)
    content = read_bytes(path)
    return (_analyze_paths if is_final_code(content) else _analyze_module)(arguments, timing, content)


def _analyze_module(arguments: Namespace, timing: "Timing", content: bytes) -> int:
    from renamer.diagnosis.analyzer import DEFAULT_EFFORT, analyze
    from renamer.inputs import load
    from renamer.inputs.discovery import describe_file
    from renamer.report.analyze import build_analyze_json, format_analyze_text

    file = describe_file(arguments.paths[0])
    if arguments.trip_count:
        raise InputError("--trip-count is for assembly and binaries; MIR and IR have branch probabilities")
    loaded = load(
        content,
        name=get_display_name(file.path),
        mcpu=arguments.mcpu or file.mcpu,
        mattr=arguments.mattr,
        llc=arguments.llc,
        use_llc=not arguments.no_llc,
    )
    result = analyze(
        loaded,
        function=arguments.function,
        llc=arguments.llc,
        use_llc=not arguments.no_llc,
        timing=timing,
        effort=arguments.effort or DEFAULT_EFFORT,
        listing_directory=arguments.save_listings,
    )
    if arguments.json:
        write_json(arguments.json, build_analyze_json(result))
    if arguments.html:
        from renamer.report.html.kernel import render_analyze_page

        write_atomically(arguments.html, render_analyze_page(result))
    if "-" not in (arguments.json, arguments.html):
        write_atomically("-", format_analyze_text(result, arguments.top or 5, _get_text_width()))
    return 0 if result.functions else Verdict.NOT_CHECKED.exit_status


def _analyze_paths(arguments: Namespace, timing: "Timing", content: bytes | None = None) -> int:
    from renamer.diagnosis.paths import analyze_paths
    from renamer.inputs.discovery import describe_file
    from renamer.report.analyze_code import build_paths_json, format_paths_text

    with show_progress_bar("analysing") as progress:
        result = analyze_paths(
            [describe_file(arguments.paths[0])._replace(content=content)] if content else arguments.paths,
            function=arguments.function,
            mcpu=arguments.mcpu,
            mattr=arguments.mattr,
            llc=arguments.llc,
            timing=timing,
            trip_counts=dict(arguments.trip_count),
            listing_directory=arguments.save_listings,
            progress=progress,
        )
    for error in result.errors:
        print(f"renamer: error: {error}", file=sys.stderr)
    if result.errors and not result.kernels:
        return BAD_INPUT
    if arguments.json:
        write_json(arguments.json, build_paths_json(result))
    if arguments.html:
        from renamer.report.html.paths import render_paths_page

        write_atomically(arguments.html, render_paths_page(result))
    if "-" not in (arguments.json, arguments.html):
        write_atomically("-", format_paths_text(result, arguments.top, _get_text_width()))
    return BAD_INPUT if result.errors else 0 if result.kernels else Verdict.NOT_CHECKED.exit_status


def _get_text_width() -> int:
    return max(80, min(120, shutil.get_terminal_size((110, 24)).columns))
