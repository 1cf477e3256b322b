"""The task for one file: each result comes from the cache or from a worker process."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import msgspec

from renamer.corpus.configurations import Configuration, LlcBuild, is_reproducible
from renamer.corpus.plugins import ModuleSources
from renamer.corpus.records import KernelResult, Status
from renamer.corpus.worker_pool import WorkerError, WorkerPool
from renamer.llvm import find_toolchains
from renamer.llvm.llc import names_file
from renamer.support.cache import compute_digest, compute_package_digest, get_or_compute_data
from renamer.target.timing import Timing

DEFAULT_TIMEOUT_SECONDS = 300.0
_BYTES_PER_TIMEOUT_SECOND = 1000


def compute_default_timeout(content: bytes) -> float:
    return DEFAULT_TIMEOUT_SECONDS + len(content) // _BYTES_PER_TIMEOUT_SECOND


@dataclass(frozen=True)
class Settings:
    """The options common to all configurations. All of them are part of the cache key."""

    reference: LlcBuild
    timing: Timing
    mcpu: str | None
    mattr: str
    function: str | None
    measure: tuple[str, ...]
    validate: bool
    bound: bool
    package_digest: bytes = field(default_factory=compute_package_digest)

    @cached_property
    def cache_key(self) -> str | None:
        """None if results are not reproducible. The llc depends on the file, so the key lists all of them."""
        toolchains = [
            (toolchain.version, toolchain.build) for toolchain in find_toolchains(self.reference.llc)
        ]
        if self.measure or names_file(self.reference.flags) or any(build is None for _, build in toolchains):
            return None
        return repr([vars(self) | {"timing": describe_timing(self.timing)}, self.timing.waves, toolchains])


@dataclass(frozen=True)
class Plan:
    settings: Settings
    configurations: dict[str, Configuration]
    """By label."""
    timeout: float | None
    """In seconds, for one result. None selects `compute_default_timeout`."""
    module_sources: ModuleSources
    """Empty unless the tasks run on a cluster."""


class Kernel(NamedTuple):
    name: str
    content: bytes
    must_be_kernel: bool
    mcpu: str | None


class TaskQueue(NamedTuple):
    submit: Callable[[Kernel], Future[list[KernelResult]]]
    worker_count: int


class _UncacheableResult(Exception):
    """Returns a result through the cache without storing it."""


def run_kernel(pool: WorkerPool, plan: Plan, kernel: Kernel) -> list[KernelResult]:
    """Return one result for each configuration of `plan`."""
    return [
        replace(_get_result(pool, plan, configuration, kernel), kernel=kernel.name, contender=label)
        for label, configuration in plan.configurations.items()
    ]


def _get_result(pool: WorkerPool, plan: Plan, configuration: Configuration, kernel: Kernel) -> KernelResult:
    settings_key = plan.settings.cache_key if is_reproducible(configuration) else None

    def compute_result() -> object:
        arguments = (plan.settings, plan.module_sources, configuration, kernel)
        timeout = plan.timeout or compute_default_timeout(kernel.content)
        try:
            result = pool.call("renamer.corpus.scoring:score_kernel", *arguments, timeout=timeout)
        except WorkerError as error:
            result = KernelResult(Status.FAILED, str(error))
        if settings_key is None or result.status is not Status.PASSED:
            raise _UncacheableResult(result)
        return msgspec.to_builtins(result)

    try:
        key: list[str | bytes] = ["compare", repr((settings_key, configuration, kernel.mcpu)), kernel.content]
        data = get_or_compute_data([], key, compute_result) if settings_key else compute_result()
        return msgspec.convert(data, KernelResult)
    except _UncacheableResult as uncacheable:
        result: KernelResult = uncacheable.args[0]
        return result


def describe_timing(timing: Timing) -> str:
    return f"{compute_digest([timing.rules_text]).hex()[:12]} with memory scale {timing.memory_scale}"
