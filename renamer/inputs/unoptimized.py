"""Refuse IR that clang generated for an optimised build but has not yet optimised."""

import re

from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily

_CLANG_IDENT = compile_lazily(r'^!\d+ = !\{!"[^"\n]*clang version', re.MULTILINE)
_DEFINE = compile_lazily(r"^define\b.*", re.MULTILINE)
_GROUP = compile_lazily(r"^attributes (#\d+) = (.*)", re.MULTILINE)
_RUN_LINE = compile_lazily(r"^; *RUN:", re.MULTILINE)
# At -O0 clang marks each kernel noinline. At any other level, GlobalOpt and the attributor mark it.
_FINAL_FORM = compile_lazily(r'\b(?:optnone|noinline|local_unnamed_addr)\b|"amdgpu-no-')


def require_optimized(ir: str, name: str) -> None:
    """Raise InputError for the output of -save-temps or -disable-llvm-passes.

    Such IR does not record the optimisation level or the -mllvm options, so `opt` cannot be run for the user.
    """
    if " = alloca " not in ir or not _CLANG_IDENT.search(ir) or _RUN_LINE.search(ir):
        return
    groups = dict(_GROUP.findall(ir))
    definitions = _DEFINE.findall(ir)
    kernels = [line for line in definitions if " amdgpu_kernel " in line]
    for line in kernels or definitions:
        if _FINAL_FORM.search(line + "".join(groups.get(group, "") for group in re.findall(r"#\d+", line))):
            return
    raise InputError(
        "this IR has not been optimised (clang -save-temps writes bitcode before the optimiser runs), so its"
        " registers are not those of the real build. In the real compile command, replace -save-temps with:\n"
        "  -S -emit-llvm -o kernel.ll    (for HIP, also --cuda-device-only --no-gpu-bundle-output)\n"
        "or optimise this file at the level of the real build:\n"
        "  opt -O3 kernel.bc -o kernel.opt.bc",
        name,
    )
