"""From names, files and callables, with their options, to the passes of a pipeline."""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import decode_source
from os import PathLike, fspath
from typing import Any, NamedTuple

from renamer.driver.plugins import PassCrashed, isolate_user_code, load_plugin
from renamer.strategies import BUILT_IN, REORDERING
from renamer.support.errors import InputError
from renamer.support.files import read_bytes
from renamer.support.patterns import compile_lazily

_WITH_OPTIONS = compile_lazily(r"(.+?):([A-Za-z_][\w-]*=.*)", re.DOTALL)
_NEXT_PASS = compile_lazily(r",(?![A-Za-z_][\w-]*=)")
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number"}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Pass(NamedTuple):
    name: str
    run: Callable[..., Any]
    """Takes the `Assignment` of one function. docs/api.md lists what it may return or yield."""
    robust_options: Mapping[str, bool] | None = None
    """If given, a result that other memory latencies make slower is retried with these, and then reverted."""


@dataclass(frozen=True)
class PassSpec:
    """A pass with its options. One that is built in or from a file can be sent to another machine."""

    name: str
    options: tuple[tuple[str, object], ...] = ()
    source: str | None = None
    """The text of the file called `name`."""
    given: Callable[..., Any] | None = None
    """The pass itself, if it came from Python."""

    def with_options(self, options: Mapping[str, object]) -> "PassSpec":
        merged = {name.replace("-", "_"): value for name, value in [*self.options, *options.items()]}
        return replace(self, options=tuple(merged.items()))

    def get_parameters(self) -> dict[str, inspect.Parameter]:
        """The options that the pass takes."""
        definition = self._get_definition()
        listed = list(inspect.signature(definition).parameters.values())
        return {parameter.name: parameter for parameter in listed[not inspect.isclass(definition) :]}

    def load(self) -> Pass:
        definition, parameters = self._get_definition(), self.get_parameters()
        options = {}
        run: Any
        for name, value in self.options:
            if name not in parameters:
                known = ", ".join(parameters) or "none"
                raise InputError(f"the strategy {self.name} has no option '{name}' (its options: {known})")
            options[name] = _convert_option(value, parameters[name]) if isinstance(value, str) else value
        try:
            with isolate_user_code():
                run = definition(**options) if inspect.isclass(definition) else partial(definition, **options)
        except PassCrashed as crash:
            raise InputError(f"the strategy cannot be loaded:\n{crash}", self.name) from None
        return Pass(str(self), run, None if self.given else REORDERING.get(self.name))

    def _get_definition(self) -> Callable[..., Any]:
        if self.given is not None:
            return self.given
        if self.source is not None:
            return load_plugin(self.name, self.source)
        definition: Callable[..., Any] = import_module(f"renamer.strategies.{self.name}").rename
        return definition

    def __str__(self) -> str:
        options = ",".join(f"{name}={value}" for name, value in self.options)
        return f"{self.name}:{options}" if options else self.name


@dataclass(frozen=True)
class StrategySpec:
    """A pipeline of one or more passes."""

    passes: tuple[PassSpec, ...]

    @property
    def is_built_in(self) -> bool:
        return all(spec.source is None and spec.given is None for spec in self.passes)

    def get_unset_options(self) -> set[str]:
        return {name for spec in self.passes for name in spec.get_parameters().keys() - dict(spec.options)}

    def with_options(self, options: Mapping[str, object]) -> "StrategySpec":
        """Each option goes to every pass that takes it. `load` refuses one that no pass takes."""
        passes = list(self.passes)
        for name, value in options.items():
            takers = [spec for spec in passes if name.replace("-", "_") in spec.get_parameters()] or passes
            passes = [spec.with_options({name: value}) if spec in takers else spec for spec in passes]
        return StrategySpec(tuple(passes))

    def load(self) -> list[Pass]:
        return [spec.load() for spec in self.passes]

    def __str__(self) -> str:
        return ",".join(map(str, self.passes))


GivenStrategy = str | PathLike[str] | StrategySpec | Callable[..., Any]


def parse_strategy_spec(strategy: GivenStrategy | Sequence[GivenStrategy]) -> StrategySpec:
    """Takes `density:min_frequency=8`, `lru,my_idea.py:depth=2,greedy=true`, a callable, or a list."""
    if isinstance(strategy, StrategySpec):
        return strategy
    if callable(strategy):
        return StrategySpec(
            (PassSpec(getattr(strategy, "__name__", type(strategy).__name__), given=strategy),)
        )
    if not isinstance(strategy, str | PathLike):
        if not strategy:
            raise InputError("the list of passes is empty")
        return StrategySpec(tuple(spec for item in strategy for spec in parse_strategy_spec(item).passes))
    text = fspath(strategy)
    first_name = _WITH_OPTIONS.sub(r"\1", text)
    has_comma_in_path = "," in first_name and os.path.isfile(first_name)
    return StrategySpec(tuple(map(_parse_pass, [text] if has_comma_in_path else _NEXT_PASS.split(text))))


def _parse_pass(text: str) -> PassSpec:
    name, options = text, {}
    if split := _WITH_OPTIONS.fullmatch(text):
        name, options = split[1], parse_options(split[2].split(","))
    if name in BUILT_IN:
        return PassSpec(name).with_options(options)
    if not name.endswith(".py") and not os.path.isfile(name):
        raise InputError(
            f"there is no strategy '{name}': give a Python file, or one of {', '.join(BUILT_IN)}"
        )
    try:
        return PassSpec(name, source=decode_source(read_bytes(name))).with_options(options)
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"this is not Python source: {error}", name) from None


def parse_options(settings: list[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise InputError(f"expected an option as NAME=VALUE, found '{setting}'")
    return dict(setting.split("=", 1) for setting in settings)


def _convert_option(text: str, parameter: inspect.Parameter) -> object:
    """`text` as the type of the parameter's default."""
    option_type = type(parameter.default)
    try:
        if option_type is bool:
            return _BOOLEANS[text.lower()]
        return option_type(text) if option_type in (int, float) else text
    except (KeyError, ValueError):
        expected = _TYPE_NAMES[option_type]
        raise InputError(f"the option '{parameter.name}' takes {expected}, not '{text}'") from None
