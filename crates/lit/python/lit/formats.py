"""Test formats. They only carry settings, and irkit runs no format but `ShTest`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class TestFormat:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def execute(self, test: Any, lit_config: Any) -> Any:
        raise NotImplementedError("irkit runs the tests")


class FileBasedTest(TestFormat):
    pass


class ExecutableTest(FileBasedTest):
    pass


class GoogleTest(TestFormat):
    pass


class ShTest(FileBasedTest):
    def __init__(
        self,
        execute_external: bool = False,
        extra_substitutions: Iterable[tuple[str, Any]] = (),
        preamble_commands: Iterable[str] = (),
    ) -> None:
        self.execute_external = execute_external
        self.extra_substitutions = list(extra_substitutions)
        self.preamble_commands = list(preamble_commands)
