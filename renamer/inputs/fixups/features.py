"""Write -mattr into the MIR's IR, so that llc needs only -mcpu to resume it."""

import re

from renamer.inputs.fixups.context import FixupContext
from renamer.inputs.ir_text import append_ir_lines, find_triple, format_symbol
from renamer.mir import EmbeddedIR, Module
from renamer.support.patterns import compile_lazily

_FEATURES = "target-features"
_MATTR_COMMENT = "; -mattr="
_BEFORE_NEW_GROUP = compile_lazily(
    r".*#\d+|\s*(?:(?:local_)?unnamed_addr\s*)?(?:addrspace\(\d+\))?", re.DOTALL
)


def state_features(module: Module, context: FixupContext) -> Module:
    """Append `context.mattr` to the "target-features" of each function, as llc does for -mattr."""
    features = {
        function.name: ",".join(filter(None, [stated, context.mattr]))
        for function in module.functions
        if not _includes(stated := function.attributes.get(_FEATURES, ""), context.mattr)
    }
    if not features:
        return module
    ir = module.ir or _create_stub_ir(module)
    document = ir.document
    first_group = 1 + max(map(int, re.findall(r"attributes\s+#(\d+)", document)), default=-1)
    groups = {value: first_group + index for index, value in enumerate(dict.fromkeys(features.values()))}
    for name, definition in reversed(ir.definitions.items()):
        if name in features and (prefix := _BEFORE_NEW_GROUP.match(document, *definition.attribute_span)):
            # The last attribute group overrides the others.
            document = f"{document[: prefix.end()]} #{groups[features[name]]} {document[prefix.end() :]}"
    if not find_triple(document):
        document = re.sub(r"\n(?=( +)\S)", rf'\n\1target triple = "{context.triple}"\n', document, count=1)
    context.record_fixup(f'added {context.mattr} to "{_FEATURES}"')
    lines = [f'attributes #{group} = {{ "{_FEATURES}"="{value}" }}' for value, group in groups.items()]
    return append_ir_lines(module.with_ir_document(document), [*lines, _MATTR_COMMENT + context.mattr])


def find_stated_mattr(module: Module) -> list[str]:
    """Return the -mattr of each `state_features` that has changed `module`, oldest first."""
    return re.findall(rf"\n +{_MATTR_COMMENT}(\S+)", module.ir.document) if module.ir else []


def _includes(features: str, mattr: str) -> bool:
    final_settings = {feature[1:]: feature for feature in features.split(",")}
    requested = {feature[1:]: feature for feature in mattr.split(",") if feature}
    return requested.items() <= final_settings.items()


def _create_stub_ir(module: Module) -> EmbeddedIR:
    """Define the functions that llc itself creates for MIR with no IR."""
    definitions = (
        f"  define void {format_symbol(function.name)}() {{\n  entry:\n    unreachable\n  }}\n"
        for function in module.functions
    )
    return EmbeddedIR(f"--- |\n{''.join(definitions)}...\n")
