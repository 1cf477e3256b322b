"""The grammar of one machine operand. It is regular, once parentheses and comments are blanked."""

import re

from renamer.support.patterns import compile_lazily

_PLAIN = r'[^()"]++|"[^"]*"'
_BLANKED = compile_lazily(rf"""/\*.*?\*/|"[^"]*"|\((?:{_PLAIN}|\((?:{_PLAIN}|\((?:{_PLAIN})*\))*\))*\)""")
_GROUP = r"\s*\(\s*\)"
_END = r"(?![\w-])"
_FLAG = rf"(?:implicit-def|implicit|def|dead|killed|undef|internal|early-clobber|debug-use|renamable){_END}"
_INTEGER = r"-?(?:0x[0-9a-fA-F]+|\d+)"
_IDENTIFIER = r"""(?:[\w.$-]+|"[^"]*")"""
_REGISTER = r"\$\w++|%[\w-]++|_(?!\w)"
_ANNOTATION = (
    r"debug-location|debug-instr-number|mmra|pcsections|(?:pre|post)-instr-symbol|heap-alloc-marker"
    r"|cfi-type|deactivation-symbol"
)
_CFI_DIRECTIVE = (
    r"same_value|(?:rel_|adjust_cfa_)?offset|(?:llvm_)?def_\w+|llvm_\w+|escape|restore|undefined|register"
    r"|(?:remember|restore)_state"
)
# llc prints a stack object's name bare, even one with spaces.
_SYMBOL = rf"""
    %(?:fixed-)?stack\.\d+(?:\.[^;{{}}]++)?
    | (?:%(?:const|jump-table|subreg|ir-block|ir)\.|[@&]){_IDENTIFIER}
    | <[^>]*> | !\w++(?:{_GROUP})? | [A-Za-z][\w-]*+{_GROUP}
"""
# The outer groups are named for the values of `OperandKind`. The first alternative that matches decides.
_COMMON_OPERAND = re.compile(
    rf"""\s*+(?:
        (?P<immediate>{_INTEGER})
        | (?P<block>%bb\.\d+(?:\.[\w.$-]+)?)
        | (?P<register>
            (?!%(?:bb|(?:fixed-)?stack)\.\d|%(?:const|jump-table|subreg|ir-block|ir)\.)
            (?P<flags>(?:{_FLAG}\s*)*) (?P<name>{_REGISTER}) (?:\s*(?:\.|:\s*)\w++)* (?:{_GROUP})*
        )
    )\s*""",
    re.VERBOSE,
)
_RARE_OPERAND = compile_lazily(
    rf"""\s*+(?:
        (?P<annotation>(?:{_ANNOTATION}){_END}\s*(?:{_SYMBOL}|{_INTEGER}))
        | (?!{_FLAG}|(?:{_ANNOTATION}){_END})(?:
            (?P<other>
                (?!CustomRegMask)(?:target-flags{_GROUP}\s*+)?+(?:{_SYMBOL})(?:\s*[+-]\s*\d+)?
                | target-flags{_GROUP}\s*{_INTEGER}
                | (?:i\d+|half|bfloat|float|double|fp\d+)\s+[\w.+-]+
                | \.\w+
                | (?:{_CFI_DIRECTIVE}){_END}(?:\s*(?:{_REGISTER}|{_INTEGER}))?
            )
            | (?P<mask>CustomRegMask{_GROUP} | (?!CustomRegMask|target-flags)[A-Za-z][\w-]*)
        )
    )\s*""",
    re.VERBOSE,
)


def match_operand(text: str) -> re.Match[str] | None:
    """The match, whose `lastgroup` is the kind. Its positions are those in `text`."""
    blanked = _BLANKED.sub(_blank, text) if "(" in text or "/*" in text else text
    return _COMMON_OPERAND.fullmatch(blanked) or _RARE_OPERAND.fullmatch(blanked)


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] == "(":
        return f"({' ' * (len(text) - 2)})"
    return " " * len(text) if text[0] == "/" else text
