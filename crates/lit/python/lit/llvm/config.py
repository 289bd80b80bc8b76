"""The features, environment and substitutions that LLVM's own suites and their offspring ask for."""

from __future__ import annotations

import errno
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lit.util import pythonize_bool, which

from .subst import FindTool, ToolSubst

# Each feature with the triples that have it.
TARGET_FEATURES = {
    "x86_64-apple": "x86_64.*-apple",
    "x86_64-linux": "x86_64.*-linux",
    "target-x86": "i.86",
    "target-x86_64": "x86_64",
    "target-aarch64": "aarch64|arm64",
    "target-arm": "arm(?!64)",
    "target-riscv32": "riscv32",
    "target-riscv64": "riscv64",
    "target-loongarch64": "loongarch64",
}
BUILD_FEATURES = {"have_zlib": "zlib", "have_zstd": "zstd", "reverse_iteration": "reverse_iteration"}
SANITIZER_FEATURES = {
    "address": "asan",
    "hwaddress": "hwasan",
    "memory": "msan",
    "memorywithorigins": "msan",
    "thread": "tsan",
    "undefined": "ubsan",
}
CLANG_MODES = {"%clangxx": "g++", "%clang_cpp": "cpp", "%clang_cl": "cl", "%clang_dxc": "dxc"}
LLD_NAMES = ["ld.lld", "lld-link", "ld64.lld", "wasm-ld"]
# A test that names a range of standards is compiled for the last.
CXX_STANDARDS = {"98-14": "14", "11-14": "14", "17-20": "20"} | {f"{year}-": "2b" for year in (98, 11, 14, 17, 20, 23)}
# These would change which headers and libraries clang finds.
CLANG_VARIABLES = ["COMPILER_PATH", "LIBRARY_PATH", "CPATH", "INCLUDE"] + [
    f"{language}_INCLUDE_PATH" for language in ("C", "CPLUS", "OBJC", "OBJCPLUS")
]


def as_list(items: str | Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else [str(item) for item in items]


class LLVMConfig:
    def __init__(self, lit_config: Any, config: Any) -> None:
        self.lit_config, self.config = lit_config, config
        self.use_lit_shell = pythonize_bool(os.environ.get("LIT_USE_INTERNAL_SHELL"))

    def setting(self, name: str) -> Any:
        return getattr(self.config, name, None) or ""

    def describe_build(self) -> None:
        """Replaces the features that describe irkit by those of the build under test."""
        features, target, host = (
            self.config.available_features,
            self.setting("target_triple"),
            self.setting("host_triple"),
        )
        defaults = "target=.*|(x86|aarch64|riscv|systemz|arm)-registered-target"
        features -= {name for name in features if re.fullmatch(defaults, name)}
        features |= {f"target={target}", f"host={host}", "symlinks"}
        features |= {name for name, triples in TARGET_FEATURES.items() if re.match(triples, target)}
        features |= {name for setting, name in BUILD_FEATURES.items() if self.setting(setting)}
        sanitizers = self.setting("llvm_use_sanitizer").lower().split(";")
        features |= {name for sanitizer, name in SANITIZER_FEATURES.items() if sanitizer in sanitizers}
        conditions = {
            "native": host and host == target,
            "non-root-user": os.getuid() != 0,
            "long_tests": pythonize_bool(self.lit_config.params.get("run_long_tests")),
        }
        features |= {name for name, holds in conditions.items() if holds}
        if self.use_lit_shell:
            features.discard("shell")

    def with_environment(self, variable: str, value: Any, append_path: bool = False) -> None:
        """In spite of its name, `append_path` puts the folders first."""
        if append_path:
            value = os.pathsep.join(filter(None, [*as_list(value), self.config.environment.get(variable)]))
        self.config.environment[variable] = value

    def with_system_environment(self, variables: str | Iterable[str], append_path: bool = False) -> None:
        for variable in as_list(variables):
            if os.environ.get(variable):
                self.with_environment(variable, os.environ[variable], append_path)

    def clear_environment(self, variables: Iterable[str]) -> None:
        for variable in variables:
            self.config.environment.pop(variable, None)

    def run(self, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        environment = self.config.environment
        return subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)

    def get_process_output(self, command: Sequence[str]) -> tuple[str, str]:
        ended = self.run(command)
        return ended.stdout, ended.stderr

    def check_process_success(self, command: Sequence[str]) -> bool:
        return self.run(command).returncode == 0

    def feature_config(
        self, features: Iterable[tuple[str, Mapping[str, str] | Callable[[str], Iterable[str]]]]
    ) -> None:
        """Each option of `llvm-config` comes with patterns for its answer, or with a function of it."""
        for option, judge in features:
            answer = self.run([os.path.join(self.config.llvm_tools_dir, "llvm-config"), option]).stdout.strip()
            if callable(judge):
                self.config.available_features.update(judge(answer))
            else:
                self.config.available_features.update(name for text, name in judge.items() if re.search(text, answer))

    def add_tool_substitutions(
        self, tools: Iterable[str | ToolSubst], search_dirs: str | Iterable[str] | None = None
    ) -> bool:
        folders = os.pathsep.join(as_list(search_dirs or self.setting("llvm_tools_dir")))
        pairs = []
        for tool in (ToolSubst(tool) if isinstance(tool, str) else tool for tool in tools):
            # With no folder to search, a tool is left to PATH.
            if not folders and not isinstance(tool.command, str):
                pairs.append(
                    (tool.regex, " ".join([(tool.command or FindTool(tool.key)).name, *(tool.extra_args or ())]))
                )
            elif (command := tool.replacement(self, folders)) is not None:
                pairs.append((tool.regex, command))
            elif tool.unresolved == "break":
                return False
        self.config.substitutions.extend(pairs)
        return True

    def add_err_msg_substitutions(self) -> None:
        names = ["ENOENT", "EISDIR", "EINVAL", "EACCES"]
        given = self.setting("errc_messages")
        messages = given.split(";") if given else [os.strerror(getattr(errno, name)) for name in names]
        self.config.substitutions.extend((f"%errc_{name}", f"'{text}'") for name, text in zip(names, messages))

    def use_default_substitutions(self) -> None:
        """A build's own FileCheck, `count` and `not` come first, and irkit's serve where it has none."""
        self.config.substitutions.append(("%python", f'"{sys.executable}"'))
        piped = [
            ToolSubst(rf"\| {name}\b", FindTool(name), verbatim=True, unresolved="ignore") for name in ("count", "not")
        ]
        if self.setting("llvm_tools_dir"):
            self.add_tool_substitutions([ToolSubst("FileCheck", unresolved="ignore"), *piped])
        self.add_err_msg_substitutions()

    def use_llvm_tool(
        self,
        name: str,
        search_env: str | None = None,
        required: bool = False,
        quiet: bool = False,
        search_paths: Iterable[str] | None = None,
        use_installed: bool = False,
    ) -> str | None:
        folders = as_list(self.setting("llvm_tools_dir") if search_paths is None else search_paths)
        folders += [self.config.environment["PATH"]] if use_installed else []
        searched = os.pathsep.join(filter(None, folders))
        tool = self.config.environment.get(search_env) or searched and which(name, searched)
        if required and not tool:
            self.lit_config.fatal(
                f"there is no '{name}' in '{searched}'" + (f"; set {search_env}" if search_env else "")
            )
        return tool or None

    def get_clang_builtin_include_dir(self, clang: str) -> str:
        return self.run([clang, "-print-file-name=include"]).stdout.strip()

    def make_itanium_abi_triple(self, triple: str) -> str:
        return re.sub("-windows-msvc.*", "-windows-gnu", triple)

    def make_msabi_triple(self, triple: str) -> str:
        if triple.endswith("-windows-msvc"):
            return triple
        is_x86 = re.match(r"(x86\w*|amd64|i\d86)-\w+", triple)
        return f"{is_x86[0] if is_x86 else 'i686-pc'}-windows-msvc"

    def folders(self, *settings: str) -> list[str]:
        return [self.setting(name) for name in settings if self.setting(name)]

    def project_folders(self, project: str, kind: str) -> list[str]:
        return self.folders(*(f"{owner}_{kind}_dir" for owner in (self.config.name.lower(), project, "llvm")))

    def use_project(self, project: str, first: Iterable[str]) -> list[str]:
        """Puts the programs and libraries of one of LLVM's projects in reach, and gives the folders of the programs."""
        programs = [*first, *self.project_folders(project, "tools")]
        self.with_environment("PATH", programs, append_path=True)
        libraries = [*self.project_folders(project, "libs"), *self.folders("llvm_shlib_dir")]
        self.with_environment("LD_LIBRARY_PATH", libraries, append_path=True)
        return programs

    def clang_setup(self, additional_tool_dirs: Iterable[str] = ()) -> None:
        self.clear_environment(CLANG_VARIABLES)
        self.use_project("clang", additional_tool_dirs)
        target, host = self.setting("target_triple"), self.setting("host_triple")
        values = {
            "%llvmshlibdir": self.setting("llvm_shlib_dir"),
            "%pluginext": self.setting("llvm_plugin_ext"),
            "%itanium_abi_triple": self.make_itanium_abi_triple(target),
            "%ms_abi_triple": self.make_msabi_triple(target),
            "%target_itanium_abi_host_triple": host and f"--target={self.make_itanium_abi_triple(host)}",
        }
        values |= {f"%std_cxx{years}": f"-std=c++{last}" for years, last in CXX_STANDARDS.items()}
        self.config.substitutions.extend((name, value) for name, value in values.items() if value)

    def use_clang(
        self,
        additional_tool_dirs: Sequence[str] = (),
        additional_flags: Sequence[str] = (),
        required: bool = True,
        use_installed: bool = False,
    ) -> None:
        self.clang_setup(additional_tool_dirs)
        folders = [*additional_tool_dirs, *self.project_folders("clang", "tools")]
        clang = self.config.clang = self.use_llvm_tool("clang", "CLANG", required, True, folders, use_installed)
        if clang is None:
            return
        headers = self.get_clang_builtin_include_dir(clang)
        front_end = ["-cc1", "-internal-isystem", headers, "-nostdsysteminc"]
        flags = {name: [f"--driver-mode={mode}"] for name, mode in CLANG_MODES.items()}
        flags["%clang"] = []
        flags |= {"%clang_cc1": front_end, "%clang_analyze_cc1": [*front_end, "-analyze", "-setup-static-analyzer"]}
        tools = [ToolSubst(name, clang, extra_args=[*own, *additional_flags]) for name, own in flags.items()]
        self.add_tool_substitutions(tools)
        self.config.substitutions.append(("%resource_dir", headers))
        self.config.available_features.add("clang")

    def use_lld(
        self, additional_tool_dirs: Sequence[str] = (), required: bool = True, use_installed: bool = False
    ) -> bool:
        """Whether all of lld's names were found. Each that was is a substitution and a feature."""
        folders = self.use_project("lld", additional_tool_dirs)
        found = {name: self.use_llvm_tool(name, None, required, True, folders, use_installed) for name in LLD_NAMES}
        self.add_tool_substitutions(ToolSubst(name.replace(".", r"\."), path) for name, path in found.items() if path)
        self.config.available_features.update(name for name, path in found.items() if path)
        return all(found.values())
