"""Compile a Triton matmul for an AMD GPU, on a machine that need not have one.

python matmul.py GFX
"""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def matmul(a, b, c, size, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, size, DEPTH):
        inner = first + tl.arange(0, DEPTH)
        left = tl.load(a + rows[:, None] * size + inner[None, :])
        right = tl.load(b + inner[:, None] * size + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(tl.float16))


def main() -> None:
    (gpu,) = sys.argv[1:]
    source = triton.compiler.ASTSource(
        matmul,
        signature={"a": "*fp16", "b": "*fp16", "c": "*fp16", "size": "i32"}
        | {"TILE": "constexpr", "DEPTH": "constexpr"},
        constexprs={"TILE": 64, "DEPTH": 32},
        attrs={(argument,): [["tt.divisibility", 16]] for argument in range(4)},
    )
    triton.compile(source, target=GPUTarget("hip", gpu, 64 if gpu.startswith("gfx9") else 32))


if __name__ == "__main__":
    main()
