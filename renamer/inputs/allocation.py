"""The llc passes that take MIR with virtual registers to post-RA MIR."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from renamer.inputs.fixups import parse_llc_output
from renamer.llvm import Llc, UnknownPass
from renamer.support.patterns import compile_lazily

REWRITER = "virtregrewriter"
_SPILL_LOWERING = "si-lower-sgpr-spills"
_ALLOCATORS = ("greedy", "regallocbasic")
_LEGACY_NAMES = {"virt-reg-rewriter": REWRITER}
_ALLOCATOR_OPTION = compile_lazily(r"stress-regalloc|split-spill-mode|greedy-[\w-]+")
"""No other flag of a RUN line reaches llc: some load code or write files."""


@dataclass(frozen=True)
class AllocationPipeline:
    """Either llc's own pipeline from the flag `start`, or the list `passes`, which ends with the rewriter."""

    start: str = ""
    passes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.start or f"-run-pass={','.join(self.passes)}", *self.options])

    def allocate(self, llc: Llc, mir: str) -> tuple[str, "AllocationPipeline"]:
        """Return the post-RA MIR, and this pipeline without the passes that `llc` does not know."""
        if self.start:
            return llc.advance(mir, self.start, extra=self.options), self
        try:
            text = llc.run_passes(mir, self.passes, extra=self.options).text
        except UnknownPass as error:
            known = tuple(name for name in self.passes if name != error.name)
            if known == self.passes:
                raise
            return replace(self, passes=known).allocate(llc, mir)
        module = parse_llc_output(text, None)
        needs_lowering = "SI_SPILL_S" in text or not all(function.is_entry for function in module.functions)
        if needs_lowering and _SPILL_LOWERING not in self.passes:
            # This pass also saves the callee-saved SGPRs, so the resumed code would be wrong without it.
            text = llc.advance(str(module), f"-start-before={_SPILL_LOWERING}", verify=False)
        return text, self

    def stop_before_rewriter(self, llc: Llc, mir: str) -> str:
        """Return the MIR that the last rewriter gets."""
        if self.start:
            return llc.run("mir", mir, [self.start, *self.options, get_rewriter_stop_flag(llc)]).text
        return llc.run_passes(mir, self.passes[:-1], verify=False, extra=self.options).text


def get_rewriter_stop_flag(llc: Llc) -> str:
    """From LLVM 20 on, whole-wave registers have a rewriter of their own, before that of the other VGPRs."""
    return f"-stop-before={REWRITER},{2 if llc.toolchain.major >= 20 else 1}"


def find_run_line_pipeline(commands: Sequence[Mapping[str, str]]) -> AllocationPipeline | None:
    """Return the pipeline of the first of `commands` that allocates registers or names where to start."""
    for flags in commands:
        options = tuple(f"-{name}={flags[name]}" for name in flags if _ALLOCATOR_OPTION.fullmatch(name))
        listed = re.sub(r"<[^>]*>", "", flags.get("run-pass") or flags.get("passes", "")).split(",")
        passes = [_LEGACY_NAMES.get(name, name) for name in listed if name not in ("", "require")]
        allocators = [index for index, name in enumerate(passes) if name in _ALLOCATORS]
        if allocators:
            has_rewriter = REWRITER in passes[allocators[-1] :]
            end = passes.index(REWRITER, allocators[-1]) if has_rewriter else len(passes)
            return AllocationPipeline(passes=(*passes[:end], REWRITER), options=options)
        if name := next((name for name in ("start-before", "start-after") if name in flags), None):
            return AllocationPipeline(f"-{name}={flags[name]}", options=options)
    return None
