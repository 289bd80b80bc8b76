"""`llvm_config`, the helper of the projects that are built on LLVM."""

from __future__ import annotations

from typing import Any

from .config import LLVMConfig

llvm_config: LLVMConfig


def stand_in(lit_config: Any, config: Any) -> None:
    """Lets a suite that was never configured by a build use `llvm_config` too."""
    global llvm_config
    llvm_config = LLVMConfig(lit_config, config)


def initialize(lit_config: Any, config: Any) -> None:
    stand_in(lit_config, config)
    llvm_config.describe_build()
