"""Lazily compiled patterns."""

import importlib
import pkgutil
import re

import renamer
from renamer.support.patterns import _LazyPattern, compile_lazily


def test_flags_and_methods_are_those_of_the_compiled_pattern():
    pattern = compile_lazily(r"^v(\d)", re.MULTILINE)
    assert (pattern.findall("v1\nv2"), pattern.sub("s", "v1"), pattern.groups) == (["1", "2"], "s", 1)


def test_every_constant_pattern_compiles():
    """A syntax error in one would otherwise show only on its first use."""
    packages = ("analysis", "asm", "check", "driver", "inputs", "llvm", "mir", "regalloc", "target")
    names = [
        module.name
        for package in packages
        for module in pkgutil.walk_packages([f"{renamer.__path__[0]}/{package}"], f"renamer.{package}.")
        if not module.name.endswith("_child")
    ]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if isinstance(value, _LazyPattern)]
    assert len(patterns) > 100 and all(pattern.pattern for pattern in patterns)
