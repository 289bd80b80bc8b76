"""Small helpers for configurations."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any


def which(command: str, paths: str | None = None) -> str | None:
    return shutil.which(command, path=paths or None)


def checkToolsPath(folder: str, tools: Sequence[str]) -> bool:
    return all(os.path.exists(os.path.join(folder, tool)) for tool in tools)


def whichTools(tools: Sequence[str], paths: str) -> str | None:
    return next((folder for folder in paths.split(os.pathsep) if checkToolsPath(folder, tools)), None)


def pythonize_bool(value: object) -> bool:
    if not isinstance(value, str):
        return bool(value)
    if value.lower() not in ("1", "true", "on", "yes", "", "0", "false", "off", "no"):
        raise ValueError(f"'{value}' is neither true nor false")
    return value.lower() in ("1", "true", "on", "yes")


def make_word_regex(word: str) -> str:
    return rf"\b{word}\b"


def usable_core_count() -> int:
    return os.cpu_count() or 1


def abs_path_preserve_drive(path: str) -> str:
    return os.path.realpath(path)


def to_string(text: bytes | str) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else text


def executeCommand(
    command: Sequence[str], cwd: str | None = None, env: Mapping[str, str] | None = None, input: str | None = None
) -> tuple[str, str, int]:
    ended = subprocess.run(command, cwd=cwd, env=env, input=input, capture_output=True, text=True, check=False)
    return ended.stdout, ended.stderr, ended.returncode


def isAIXTriple(triple: str) -> bool:
    return "aix" in triple


def isMacOSTriple(triple: str) -> bool:
    return "darwin" in triple or "macos" in triple


def usePlatformSdkOnDarwin(config: Any, lit_config: Any) -> None:
    if isMacOSTriple(config.target_triple) and which("xcrun"):
        folder, _, status = executeCommand(["xcrun", "--show-sdk-path", "--sdk", "macosx"])
        if status == 0:
            config.environment["SDKROOT"] = folder.strip()
