"""Fixups for syntax that llc prints but cannot parse."""

import re
from urllib.parse import unquote

from renamer.inputs.fixups.context import FixupContext, map_instructions
from renamer.mir import Instruction, Module, get_register
from renamer.support.patterns import compile_lazily

_VCC, _VCC_LO = get_register("$vcc"), get_register("$vcc_lo")
_HAS_IMPLICIT_VCC = compile_lazily(
    r"S_CBRANCH_VCC|V_DIV_FMAS|V_DUAL_.*CNDMASK|SI_KILL_|V_(ADD|SUB)_U64_PSEUDO"
    r"|V_(CNDMASK|CMPX?|ADDC|SUBB|SUBBREV|(ADD|SUB|SUBREV)_CO)_(?!.*e64).*(e32|sdwa|dpp)"
)
_QUOTED_LOCAL = compile_lazily(r'\n ++(?:"([^"\n]*)":|%"([^"\n]*)" = alloca)')
_NAMED_REFERENCE = compile_lazily(r"(%stack|%?\bbb)\.\d+(?=\.)")
_ADDRESS = r"<0x[0-9a-f]+>"
_UNNUMBERED_ATTACHMENT = compile_lazily(
    rf",? (?:![a-z.]+|pcsections|mmra|heap-alloc-marker|debug-location) {_ADDRESS}"
    rf"|,? debug-location !DILocation\([^()\n]*{_ADDRESS}[^()\n]*\)"
)
_UNNUMBERED_DEBUG_INSTRUCTION = compile_lazily(rf"^ +DBG_.*{_ADDRESS}.*", re.MULTILINE)
_MERGED_DEBUG_VARIABLES = compile_lazily(
    r"(debug-info-(?:variable|expression|location): +'![^'\n]*?[\d)>])![^'\n]*"
)
_BARE_NAME = compile_lazily(r"[\w.$-]*", re.ASCII)


def fix_instruction_syntax(module: Module, context: FixupContext) -> Module:
    widened = map_instructions(module, "$vcc_lo", _widen_vcc)
    if widened is not module:
        context.record_fixup("implicit $vcc_lo is written $vcc")
    dropped = map_instructions(widened, "mmra !", _drop_mmra)
    if dropped is not widened:
        context.record_fixup("dropped mmra annotations, which makes their fences stronger")
    return dropped


def _widen_vcc(instruction: Instruction) -> Instruction:
    """The parser expects the opcode's own implicit operands, which name $vcc in wave32 too."""
    if not _HAS_IMPLICIT_VCC.match(instruction.opcode):
        return instruction
    implicit = [operand for operand in instruction.operands if operand.is_implicit]
    present = {operand.is_def for operand in implicit if operand.register == _VCC}
    narrow = {
        operand for operand in implicit if operand.register == _VCC_LO and operand.is_def not in present
    }
    if not narrow:
        return instruction
    return instruction.replace(
        operands=[
            operand.with_register(_VCC) if operand in narrow else operand for operand in instruction.operands
        ]
    )


def _drop_mmra(instruction: Instruction) -> Instruction:
    kept = [annotation for annotation in instruction.annotations if not annotation.text.startswith("mmra")]
    return instruction if len(kept) == len(instruction.annotations) else instruction.replace(annotations=kept)


def fix_text(text: str, context: FixupContext) -> str:
    """Apply the fixups that must precede parsing. Line numbers do not change."""
    for fixup, description in [
        (quote_names, "quoted or dropped block and stack object names that need quotes"),
        (_drop_unnumbered_metadata, "dropped metadata that llc printed as a host address"),
        (_keep_first_debug_variable, "a merged stack slot keeps only its first debug variable"),
    ]:
        if (fixed := fixup(text)) != text:
            context.record_fixup(description)
            text = fixed
    return text


def _drop_unnumbered_metadata(text: str) -> str:
    """llc has no number for a node that was created during code generation. Each is only a hint."""
    if "<0x" not in text:
        return text
    return _UNNUMBERED_ATTACHMENT.sub("", _UNNUMBERED_DEBUG_INSTRUCTION.sub("", text))


def _keep_first_debug_variable(text: str) -> str:
    """llc concatenates the variables that share a stack slot, as in '!25!31' (llvm-project issue 87817)."""
    return _MERGED_DEBUG_VARIABLES.sub(r"\1", text)


def quote_names(text: str) -> str:
    """Take the IR names that need quotes out of `bb.N.name` and `%stack.N.name`."""
    spellings = {
        _unescape_name(label or alloca): label or alloca for label, alloca in _QUOTED_LOCAL.findall(text)
    }
    spellings = {name: quoted for name, quoted in spellings.items() if not _BARE_NAME.fullmatch(name)}
    if not spellings:
        return text
    lengths = sorted({len(name) for name in spellings}, reverse=True)
    pieces, done = [], 0
    for reference in _NAMED_REFERENCE.finditer(text):
        start = reference.end() + 1
        name = next((text[start : start + n] for n in lengths if text[start : start + n] in spellings), None)
        if name is None or start < done:
            continue
        pieces.append(text[done : reference.end()])
        done = start + len(name)
        # Keep the link to the IR block, which holds a loop's metadata, unless it would read as a comment.
        if reference[1] == "bb" and ";" not in name:
            has_attributes = text.startswith(" (", done)
            pieces.append(f' (%ir-block."{spellings[name]}"' + (", " if has_attributes else ")"))
            done += 2 * has_attributes
    return "".join(pieces) + text[done:]


def _unescape_name(quoted: str) -> str:
    """LLVM writes a byte as a backslash and two hex digits, where a URL has a percent sign."""
    return unquote(quoted.replace("%", "%25").replace("\\\\", "%5C").replace("\\", "%"))
