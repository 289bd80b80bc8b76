"""The `lit_config` of a configuration file."""

from __future__ import annotations

import os
import shutil
import sys
from typing import NoReturn

from .TestingConfig import TestingConfig


class LitConfig:
    maxIndividualTestTimeIsSupported = (True, "")
    isWindows = useValgrind = valgrindLeakCheck = noExecute = debug = quiet = update_tests = per_test_coverage = False

    def __init__(self, params: dict[str, str], timeout: int) -> None:
        self.params = params
        self.maxIndividualTestTime = timeout
        self.path: list[str] = []
        self.parallelism_groups: dict[str, int | None] = {}
        self.test_updaters: list[object] = []

    def load_config(self, config: TestingConfig, path: str) -> TestingConfig:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec")
        # Many configurations use `os` and `sys` without importing them, which LLVM's lit lets pass.
        names = {"config": config, "lit_config": self, "__file__": str(path), "os": os, "sys": sys}
        # Running the user's file is this package's job.
        exec(code, names)  # noqa: S102
        return config

    def substitute(self, text: str) -> str:
        try:
            return text % self.params
        except KeyError as missing:
            self.fatal(f"the parameter {missing} is not set; give it with -D")

    def getBashPath(self) -> str:
        return shutil.which("bash") or ""

    def dbg(self, message: str) -> None:
        pass

    def note(self, message: str) -> None:
        print(f"lit: note: {message}", file=sys.stderr)

    def warning(self, message: str) -> None:
        print(f"lit: warning: {message}", file=sys.stderr)

    def fatal(self, message: str) -> NoReturn:
        raise SystemExit(message)

    error = fatal
