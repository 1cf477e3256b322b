"""The `renamer` command. Each subcommand is a module with `add_arguments(parser)` and `main(arguments)`."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from renamer.support.errors import RenamerError
from renamer.support.garbage_collection import reduce_gc_frequency

BAD_INPUT = 2
COMMANDS = {
    "run": "rename a kernel's registers, and check the result",
    "check": "prove that two MIR files are the same program",
    "validate": "run two MIR files on an emulated wave and compare their stores",
    "compare": "compare strategies, or llc builds, over a corpus",
    "reduce": "shrink a kernel to a small test case",
    "analyze": "find what slows the kernels of MIR, IR, assembly, binaries or directories",
    "diff": "compare two builds, function by function",
    "port": "ask the assembler whether kernels fit another GPU",
    "probe": "ask the assembler which GPUs have an instruction",
    "launch": "run a HIP compile command, and rename its device code",
    "toolchain": "show the llc builds that were found, or install one",
}


class _Terminated(BaseException):
    """Unwinds the stack, which stops child processes. A SystemExit would be attributed to a pass."""


def _terminate(*_: object) -> None:
    raise _Terminated


@reduce_gc_frequency()
def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, _terminate)
    atexit.register(gc.freeze)  # skips the collection at exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr does, for names that the locale lacks
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python flushes stdout again on exit, and would report the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (RenamerError, OSError) as error:
        print(f"renamer: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("renamer: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except _Terminated:
        print("renamer: terminated", file=sys.stderr)
        return 128 + signal.SIGTERM


def _dispatch(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="renamer",
        description="Prototype AMDGPU register-renaming passes on LLVM MIR.",
        epilog="Exit status: 0 passed, 1 a check failed, 2 bad input or usage, 3 nothing could be checked.",
    )
    parser.add_argument(
        "--version", action="version", version=f"renamer {import_module('renamer').__version__}"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    # Only the chosen command is set up and imported, which keeps start-up short.
    chosen = [name for name in argv[:1] if name in COMMANDS]
    for name in chosen or COMMANDS:
        summary = COMMANDS[name]
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if chosen:
            import_module(f"renamer.cli.{name}").add_arguments(subparser)
    arguments = parser.parse_args(argv)
    return int(import_module(f"renamer.cli.{arguments.command}").main(arguments))
