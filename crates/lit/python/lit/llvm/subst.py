"""Substitutions that replace the name of a tool by its path."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from lit.util import which


@dataclass
class FindTool:
    """A program in the folders that are searched, unless `-D NAME=COMMAND` replaces it."""

    name: str

    def resolve(self, config: Any, folders: str) -> str | None:
        given: str | None = config.lit_config.params.get(self.name)
        return given or which(self.name, folders)


@dataclass
class ToolSubst:
    key: str
    command: FindTool | str | None = None
    # The key is left alone after or before one of these characters, as in a path or an option.
    pre: str | None = ".-^/\\<"
    post: str | None = "-."
    # The key is a regular expression.
    verbatim: bool = False
    # What a missing tool means: "warn", "fatal", "ignore" it, or "break" off the whole list.
    unresolved: str = "warn"
    extra_args: Iterable[str] | None = None
    was_resolved: bool = False

    @property
    def regex(self) -> str:
        if self.verbatim:
            return self.key
        word = re.sub(r"^\W+", "", self.key)
        before = f"(?<![{re.escape(self.pre)}])" if self.pre else ""
        after = f"(?![{re.escape(self.post)}])" if self.post else ""
        return rf"{before}{self.key.removesuffix(word)}\b{word}\b{after}"

    def replacement(self, config: Any, folders: str) -> str | None:
        """`None` for a missing tool that may be left out."""
        command = self.command if self.command is not None else FindTool(self.key)
        pipe = "| " if self.verbatim and self.key.startswith(r"\|") else ""
        found = command.resolve(config, folders) if isinstance(command, FindTool) else str(command)
        if found:
            self.was_resolved = True
            return pipe + " ".join([found, *(self.extra_args or ())])
        if self.unresolved in ("ignore", "break"):
            return None
        name = command.name if isinstance(command, FindTool) else self.key
        report = config.lit_config.fatal if self.unresolved == "fatal" else config.lit_config.note
        report(f"there is no {name} in {folders}")
        # Its tests must fail, and not pass with another program of that name.
        return pipe + os.path.join(folders.split(os.pathsep)[-1], name)
