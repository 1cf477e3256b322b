"""Runs llvm-mc and classifies its errors."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from renamer.llvm.llc import DEFAULT_TRIPLE
from renamer.llvm.toolchain import Toolchain, iter_toolchains
from renamer.support.errors import ToolError
from renamer.support.patterns import compile_lazily
from renamer.support.process import Output, run_process

_ERROR = compile_lazily(r"^(?:<stdin>:(\d+):(\d+)|.*?): error: (.*)", re.MULTILINE)
_ONE_INSTRUCTION = compile_lazily(
    r"""[A-Za-z]\w*+(?:[ \t]++(?![=:])(?>(?:[^\n\r\0"'/]++|"[^"\\\n\r]*"|'\w'|/(?!\*)|/\*[^*\n\r]*\*/)*))?"""
)
_SENTINEL = "end_of_instructions"


class ErrorKind(Enum):
    UNKNOWN_OPCODE = auto()
    UNSUPPORTED_OPCODE = auto()
    UNAVAILABLE_REGISTER = auto()
    WAVE_SIZE = auto()
    UNSUPPORTED_DIRECTIVE = auto()
    OTHER = auto()


# llvm-mc has no error codes, so its messages are classified here and nowhere else.
_MESSAGE_PATTERNS = {
    ErrorKind.UNKNOWN_OPCODE: "^invalid instruction",
    ErrorKind.UNSUPPORTED_OPCODE: "^instruction not supported on this GPU| variant of this",
    ErrorKind.UNAVAILABLE_REGISTER: "register (index is out of range|not available)",
    ErrorKind.WAVE_SIZE: "wavesize",
    ErrorKind.UNSUPPORTED_DIRECTIVE: "directive (requires|.*supported)",
    ErrorKind.OTHER: "",
}


class Rejection(NamedTuple):
    message: str
    line: int = 0
    column: int = 0

    @property
    def kind(self) -> ErrorKind:
        return next(kind for kind, pattern in _MESSAGE_PATTERNS.items() if re.search(pattern, self.message))


@dataclass(frozen=True)
class Assembler:
    """An llvm-mc configured for one processor and feature set."""

    toolchain: Toolchain
    cpu: str
    features: str = ""
    triple: str = DEFAULT_TRIPLE

    def run(self, text: str, flags: Sequence[str]) -> Output:
        argv = [str(self.toolchain.require_tool("llvm-mc")), f"-triple={self.triple}", f"-mcpu={self.cpu}"]
        output = run_process([*argv, f"-mattr={self.features}", *flags], input=text, check=False)
        if unknown := re.search(r"'(.*)' is not a recognized (processor|feature)", output.stderr):
            raise ToolError(f"llvm-mc {self.toolchain.version} does not know the {unknown[2]} {unknown[1]}")
        return output

    def find_rejections(self, instructions: Iterable[str]) -> dict[str, Rejection]:
        """Return the error of each rejected instruction. They are assembled independently, in batches."""
        rejected = {}
        batch = []
        for text in dict.fromkeys(instructions):
            if _ONE_INSTRUCTION.fullmatch(text):
                batch.append(text)
            else:  # a directive, or an unterminated string or comment, would change how later lines are read
                rejected[text] = Rejection("invalid instruction")
        worklist = [batch] if batch else []
        while worklist:
            batch = worklist.pop()
            # After an error the parser can run past the end of the line, so every other line is blank.
            output = self.run("\n\n".join([*batch, _SENTINEL, ""]), ["-filetype=null"])
            errors = {(error.line - 1) // 2: error for error in reversed(parse_errors(output))}
            reached_sentinel = errors.pop(len(batch), None) is not None
            if output.status == 1 and reached_sentinel and -1 not in errors:
                rejected.update({batch[index]: error for index, error in errors.items()})
            elif len(batch) > 1:
                worklist += batch[: len(batch) // 2], batch[len(batch) // 2 :]
            elif errors or output.status < 0:
                rejected[batch[0]] = next(
                    iter(errors.values()), Rejection(f"llvm-mc {output.exit_description}")
                )
            else:
                raise ToolError(
                    f"llvm-mc {output.exit_description} without a diagnostic\n{output.stderr[-2000:]}".strip()
                )
        return rejected


def find_assembler_toolchain(llc: str | None = None) -> Toolchain:
    selected = next(
        (toolchain for toolchain in iter_toolchains(llc) if llc or toolchain.find_tool("llvm-mc")), None
    )
    if selected is None:
        raise ToolError("found no LLVM with llvm-mc; `renamer toolchain install` installs one")
    return selected


def parse_errors(output: Output) -> list[Rejection]:
    return [
        Rejection(message, int(line or 0), int(column or 0))
        for line, column, message in _ERROR.findall(output.stderr)
    ]
