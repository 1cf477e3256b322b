"""Read a -print-after log as a module, for analysis. A log has no IR and no machineFunctionInfo."""

import json
from typing import NamedTuple

from renamer.inputs.formats import LOG_HEADER
from renamer.mir import Function, Module
from renamer.mir.body import parse_body
from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily

_BEGIN = compile_lazily(r"# Machine code for function (.*): ([\w, ]*)")
_END = "# End machine code for function "
_SLOT = compile_lazily(r"\d+B(?=\s)")
_LIVE_INS = compile_lazily(r"\$\w+")

# How `MachineInstr::print` differs from MIR.
_REWRITE_RULES = [
    (compile_lazily(pattern), replacement)
    for pattern, replacement in [
        (r"<regmask[^>]*>", "csr_amdgpu"),
        (r'(INLINEASM(?:_BR)? &(?:"[^"]*"|[\w.$-]*))(?: \[\w+\])*', r"\1, 1"),
        (r"\$\d+:\[([^\]]*)\]", r"0 /* \1 */"),
        (r'!"[^"]*"|<0x[0-9a-f]+>(?: = !\w+\([^)]*\))?', "!0"),
    ]
]
_NEEDS_REWRITE = compile_lazily(r'<|INLINEASM|!"')


class _Dump(NamedTuple):
    line: int
    is_allocated: bool
    lines: list[str]


def parse_log(text: str, path: str) -> Module:
    """One function for each in the log: its first dump with no virtual registers, or else its last."""
    dumps: dict[str, _Dump] = {}
    name, dump = "", None
    for number, line in enumerate(text.split("\n"), 1):
        if begin := _BEGIN.fullmatch(line.rstrip()):
            name, dump = begin[1], _Dump(number, "NoVRegs" in begin[2], [])
        elif dump and line.startswith(_END):
            if name not in dumps or not dumps[name].is_allocated:
                dumps[name] = dump
            dump = None
        elif dumps and line.startswith(_END):
            raise InputError("this dump has no '# Machine code for function' line", path, number)
        elif dump:
            dump.lines.append(line)
    if not dumps or (dump and not (name in dumps and dumps[name].is_allocated)):
        raise InputError("the log ends in the middle of a function", path, dump.line if dump else None)
    try:
        return Module(
            [LOG_HEADER, *(_build_function(name, dump, path) for name, dump in dumps.items())], path
        )
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None


def _build_function(name: str, dump: _Dump, path: str) -> Function:
    lines = [
        _SLOT.sub("", line, count=1).strip() if line[:1].isdigit() else line.strip() for line in dump.lines
    ]
    start = next((index for index, line in enumerate(lines) if line.startswith("bb.")), len(lines))
    body = "".join(map(_convert_line, lines[start:]))
    blocks, rest = parse_body(body, dump.line + 1 + start)
    arguments = next((line for line in lines[:start] if line.startswith("Function Live Ins:")), "")
    liveins = ", ".join(f"{{ reg: '{register}' }}" for register in _LIVE_INS.findall(arguments))
    header = (
        f"---\nname: {json.dumps(name, ensure_ascii=False)}\ntracksRegLiveness: true\nliveins: [{liveins}]\n"
        f"machineFunctionInfo:\n  isEntryFunction: {json.dumps('S_ENDPGM' in body)}\nbody: |\n"
    )
    return Function(header, blocks, rest + "...\n", dump.line, path)


def _convert_line(line: str) -> str:
    if not line:
        return "\n"
    if line.startswith("bb."):
        return f"  {line}\n"
    if _NEEDS_REWRITE.search(line):
        for pattern, replacement in _REWRITE_RULES:
            line = pattern.sub(replacement, line)
    return f"    {line}\n"
