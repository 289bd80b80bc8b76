"""The `config` of a configuration file."""

from __future__ import annotations

import copy
from typing import Any


class SubstituteCaptures(str):
    r"""The value of a substitution in which `\1` stands for a group of its pattern."""


class TestingConfig:
    # These get their values from irkit.
    name: str
    target_triple: str
    unsupported: bool
    pipefail: bool
    standalone_tests: bool
    suffixes: set[str]
    excludes: list[str] | set[str]
    available_features: set[str]
    environment: dict[str, str]
    substitutions: list[tuple[str, Any]]
    test_source_root: str | None
    test_exec_root: str | None
    recursiveExpansionLimit: int | None
    test_retry_attempts: int | None

    def __init__(self) -> None:
        self.parent: TestingConfig | None = None
        self.test_format: object = None
        self.limit_to_features: set[str] = set()
        self.parallelism_group: object = None
        # For the folders of LLVM's tests that are run without the rest of its configuration.
        self.targets = frozenset(["X86", "AArch64", "RISCV", "SystemZ", "ARM"])

    @property
    def root(self) -> TestingConfig:
        return self if self.parent is None else self.parent.root

    def child(self) -> TestingConfig:
        """A copy for a folder below, whose changes stay its own."""
        child = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, (list, set, dict)):
                setattr(child, name, copy.copy(value))
        child.test_format, child.parent = copy.deepcopy(self.test_format), self
        return child
