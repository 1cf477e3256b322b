"""The registers that compiled functions clobber, from llc's -print-regusage."""

import re

from renamer.llvm.llc import Llc
from renamer.support.patterns import compile_lazily
from renamer.support.process import Output

PRINT_REGISTER_USAGE = "-print-regusage"

_CLOBBER_LIST = compile_lazily(r"^(.*) Clobbered Registers: (.*)$", re.MULTILINE)
_CLOBBER_ALL_MIR = """--- |
  @address = constant ptr @clobber_all
  define void @clobber_all() { ret void }
...
---
name: clobber_all
body: |
  bb.0:
    SI_RETURN CustomRegMask()
...
"""


def parse_clobbered_registers(output: Output) -> dict[str, list[str]]:
    """Map each called function to the registers that it clobbers, tuples and halves included."""
    return {name: registers.split() for name, registers in _CLOBBER_LIST.findall(output.stderr)}


def list_registers(llc: Llc) -> list[str]:
    """Return the MIR name of every register that this version of LLVM defines."""
    flags = ["-run-pass=RegUsageInfoCollector", PRINT_REGISTER_USAGE]
    output = Llc(llc.toolchain, "gfx900").run("mir", _CLOBBER_ALL_MIR, flags)  # one cache entry for all GPUs
    return parse_clobbered_registers(output)["clobber_all"]
