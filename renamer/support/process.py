"""Run a program with a timeout, and leave nothing of it running."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from renamer.support.errors import InputError, ToolError
from renamer.support.files import StrPath

DEFAULT_TIMEOUT_SECONDS = 600.0
_MIN_COMPILE_TIMEOUT_SECONDS = 30
_COMPILED_BYTES_PER_SECOND = 1000

# These come from outside. Any other signal is the program's own reaction to its input.
_EXTERNAL_SIGNALS = {"SIGHUP", "SIGINT", "SIGKILL", "SIGQUIT", "SIGTERM", "SIGXCPU", "SIGXFSZ"}


class TimedOut(ToolError):
    """The program exceeded its timeout and was stopped."""


@dataclass(frozen=True)
class Output:
    """What a program wrote. A negative status is the signal that it crashed with."""

    data: bytes
    stderr: str = ""
    status: int = 0

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def exit_description(self) -> str:
        if self.status < 0:
            return f"crashed ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"


def run_process(
    argv: Sequence[StrPath],
    *,
    input: str | bytes = b"",
    timeout: float | None = None,
    check: bool = True,
    environment: Mapping[str, str] | None = None,
) -> Output:
    """Run `argv` without a shell. The default timeout is RENAMER_TIMEOUT seconds, or ten minutes.

    A program that is missing, killed or timed out raises ToolError. So does one that fails, unless
    `check` is off.
    """
    program = os.fspath(argv[0])
    timeout = _get_timeout(DEFAULT_TIMEOUT_SECONDS) if timeout is None else timeout
    # Files, since Python feeds a pipe in small pieces, and llc writes its diagnostics word by word.
    with ExitStack() as stack:
        try:
            stdin, stderr_file = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            stdin.write(input.encode() if isinstance(input, str) else input)
            stdin.seek(0)
            # The child stays in our process group, so that Ctrl-C reaches it whichever thread started it.
            child = stack.enter_context(
                subprocess.Popen(
                    argv, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr_file, env=environment
                )
            )
        except OSError as error:
            raise ToolError(f"cannot run {program}: {error.strerror}") from None
        try:
            data, _ = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise TimedOut(f"{program} did not finish in {timeout:g} s and was stopped") from None
        finally:
            if child.returncode is None:
                _kill_with_descendants(child)
        stderr_file.seek(0)
        stderr = stderr_file.read()
    for signal_number in signal.Signals if child.returncode < 0 else ():
        if signal_number == -child.returncode and signal_number.name in _EXTERNAL_SIGNALS:
            raise ToolError(f"{program} was killed by {signal_number.name}")
    output = Output(data, stderr.decode(errors="replace"), child.returncode)
    if check and output.status:
        raise ToolError(f"{program} {output.exit_description}\n{output.stderr[-2000:]}".strip())
    return output


def compute_compile_timeout(source: str | bytes) -> float:
    """llc can hang on a few lines. This allows about 30 times the compile time of the slowest kernels."""
    return _get_timeout(_MIN_COMPILE_TIMEOUT_SECONDS + len(source) // _COMPILED_BYTES_PER_SECOND)


def _get_timeout(default: float) -> float:
    setting = os.environ.get("RENAMER_TIMEOUT")
    if not setting:
        return default
    with suppress(ValueError):
        if 0 < float(setting) <= 1e6:
            return float(setting)
    raise InputError(f"RENAMER_TIMEOUT must be a number of seconds up to a million, not {setting!r}")


def _kill_with_descendants(child: "subprocess.Popen[bytes]") -> None:
    import psutil

    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(child.pid).children(recursive=True)
    child.kill()
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    child.wait()


def split_command(command: str | Sequence[str]) -> tuple[str, ...]:
    """A user's command as arguments, quoted as for a shell though none is run."""
    try:
        return tuple(shlex.split(command) if isinstance(command, str) else command)
    except ValueError as error:
        raise InputError(f"cannot split {command!r} into words: {error}") from None
