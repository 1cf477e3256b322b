"""Detect a file's format from its content, and normalise line endings and trailing spaces."""

import re
from codecs import BOM_UTF8
from enum import Enum

from renamer.support.errors import InputError
from renamer.support.files import decode
from renamer.support.patterns import compile_lazily

LOG_HEADER = "# Read from a -print-after log: for analysis only.\n"

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_BINARY_MAGIC = {
    b"\x7fELF": "an object file",
    b"__CLANG_OFFLOAD_BUNDLE__": "an offload bundle (compile with --no-gpu-bundle-output)",
    b"CCOB": "an offload bundle (compile with --no-gpu-bundle-output)",
}
_COMPRESSION_MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh9": "bzip2",
    b"\x04\x22\x4d\x18": "lz4",
    b"PK\x03\x04": "zip",
}
_FOREIGN_MAGIC = {
    b"!<arch>\n": "a static library; extract its members with `ar x`",
    b"MZ\x90\x00": "a Windows binary, not an ELF file",
    b"\xcf\xfa\xed\xfe": "a Mach-O binary, not an ELF file",
}
_UTF16_START = compile_lazily(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){4}|(?:\0[\t-~]){4}")
_ANSI_ESCAPE = compile_lazily(rb"\x1b\[[\d;]*[mK]")
_SUPPORTED_FORMATS = (
    "renamer reads MIR, LLVM IR, bitcode and -print-after logs; `analyze`, `diff` and `port` also read AMDGPU"
    " assembly and binaries"
)

_ASSEMBLY_LINE = compile_lazily(
    rb"[\n\r][ \t]*+(?:\.amdgcn_target|(?:[sv]|ds|global|t?buffer|flat|scratch|image)_\w++(?![ \t]*[:=.]))"
)
_FIRST_CONTENT = compile_lazily(r"^[ \t]*([^\s#;].*)", re.MULTILINE)
_MIR_START = compile_lazily(r"---(?!\S)|\.\.\.$|%YAML|name *:")
_IR_START = compile_lazily(
    r"(define|declare|target|source_filename|attributes|module asm)\b|[@%!$][^=]*=|/\*"
)
_PADDING = compile_lazily(r"\n(?:---(?: \|)?|body: *\|)([ \t]+)\n")
_TRITON_APPENDIX = compile_lazily(r"\n(?:---\n)?=+ SCHEDULING DAG =+")


class ForeignInput(InputError):
    """The file is not a kind of AMDGPU code. The scan of a directory skips it."""


class InputFormat(Enum):
    MIR = "MIR"
    IR = "IR"
    LOG = "log"


def is_bitcode(content: bytes) -> bool:
    return content.startswith(_BITCODE_MAGIC)


def is_assembly(content: bytes) -> bool:
    return b"\0" not in content[:64] and bool(_ASSEMBLY_LINE.search(b"\n" + content.removeprefix(BOM_UTF8)))


def is_final_code(content: bytes) -> bool:
    """Whether `content` is assembly or a binary, from which no MIR can be had."""
    return content.startswith(tuple(_BINARY_MAGIC)) or is_assembly(content)


def _require_plain_text(content: bytes, name: str) -> None:
    for magic, what in _BINARY_MAGIC.items():
        if content.startswith(magic):
            raise InputError(f"this is {what}; {_SUPPORTED_FORMATS}", name)
    for magic, program in _COMPRESSION_MAGIC.items():
        if content.startswith(magic):
            raise InputError(f"this file is compressed with {program}; decompress it first", name)
    for magic, what in _FOREIGN_MAGIC.items():
        if content.startswith(magic):
            raise ForeignInput(f"this is {what}", name)
    if _UTF16_START.match(content):
        raise InputError("this file is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`", name)
    if b"\x1b" in content and (escape := _ANSI_ESCAPE.search(content)):
        cause = "this file has ANSI colour codes; write it again with colours off, or remove them"
        raise InputError(cause, name, content.count(b"\n", 0, escape.start()) + 1)


def clean_text(content: bytes, name: str) -> str:
    """The text as its tool wrote it. Lines keep their numbers."""
    _require_plain_text(content, name)
    text = decode(content, name)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.endswith("\n"):
        text += "\n"
    # llc ends some lines with spaces of its own, but never these.
    if padding := _PADDING.search("\n" + text):
        text = text.replace(padding[1] + "\n", "\n")
    if " SCHEDULING DAG " in text and (appendix := _TRITON_APPENDIX.search(text)):
        text = text[: appendix.start() + 1]
    return text


def detect_format(text: str, name: str) -> InputFormat:
    first = _FIRST_CONTENT.search(text)
    if first and _MIR_START.match(first[1]):
        return InputFormat.MIR
    if "\n# Machine code for function " in "\n" + text:
        return InputFormat.LOG
    if first is None:
        raise InputError(f"the file is empty; {_SUPPORTED_FORMATS}", name)
    if _IR_START.match(first[1]):
        return InputFormat.IR
    what = "final assembly" if ".amdgcn_target" in text else f"'{first[1][:40]}'"
    raise ForeignInput(f"found {what}; {_SUPPORTED_FORMATS}", name, text.count("\n", 0, first.start()) + 1)
