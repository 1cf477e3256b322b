"""The child process of `install`: python -m renamer.llvm.conda_child VERSION PREFIX PACKAGE_CACHE."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def _install(version: str, prefix: str, package_cache: str) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [f"llvm-tools={version}", f"lld={version}"],
        gateway=rattler.Gateway(cache_dir=Path(package_cache, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, Path(prefix), cache_dir=Path(package_cache), show_progress=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors have no common base
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads can crash an interpreter that is shutting down
