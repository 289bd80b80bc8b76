"""Evaluates configurations for irkit's lit, which writes one request a line as JSON and reads one answer a line."""

from __future__ import annotations

import copy
import json
import os
import sys
import traceback
from typing import Any

import lit.formats
import lit.llvm
from lit.LitConfig import LitConfig
from lit.TestingConfig import SubstituteCaptures, TestingConfig

Json = dict[str, Any]

# What each chain of files, from the suite's down, has made.
evaluated: dict[tuple[str, ...], TestingConfig] = {}


def restore(config: TestingConfig, settings: Json) -> None:
    """Gives a configuration the settings that lit has, which files that Python never saw may have changed."""
    config.name = settings["name"]
    config.target_triple = settings["target_triple"]
    config.unsupported = settings["unsupported"]
    config.pipefail = settings["pipefail"]
    config.standalone_tests = settings["is_standalone"]
    config.suffixes = set(settings["suffixes"])
    config.excludes = settings["excludes"]
    config.available_features = set(settings["features"])
    config.test_source_root = settings["source_root"]
    config.test_exec_root = settings["exec_root"]
    config.recursiveExpansionLimit = settings["expansion_limit"]
    config.test_retry_attempts = settings["retries"]
    environment = {**os.environ, **settings["environment"]}
    config.environment = {name: value for name, value in environment.items() if value is not None}
    config.substitutions = [
        (name, SubstituteCaptures(value) if captures else value) for name, value, captures in settings["substitutions"]
    ]
    if config.parent is not None:
        config.excludes = set(config.excludes)


def describe_format(test_format: object) -> Json | None:
    if test_format is None:
        return None
    if not isinstance(test_format, lit.formats.ShTest) or type(test_format).execute is not lit.formats.ShTest.execute:
        return {"Other": type(test_format).__name__}
    return {
        "Shell": {
            "is_internal": not test_format.execute_external,
            "preamble": list(test_format.preamble_commands),
            "substitutions": describe_substitutions(test_format.extra_substitutions),
        }
    }


def describe_substitutions(pairs: list[tuple[str, Any]]) -> list[tuple[str, str, bool]]:
    return [(name, str(value), isinstance(value, SubstituteCaptures)) for name, value in pairs]


def describe(config: TestingConfig, lit_config: LitConfig) -> Json:
    if config.limit_to_features:
        raise ValueError("config.limit_to_features is not supported")
    limit = config.recursiveExpansionLimit
    if limit is not None and not (isinstance(limit, int) and limit >= 0):
        raise ValueError(f"config.recursiveExpansionLimit is {limit!r}, and must be None or a count")
    # Only what differs from lit's own environment, with None for what is unset.
    environment: dict[str, str | None] = {name: None for name in os.environ if name not in config.environment}
    for name, value in config.environment.items():
        if value != os.environ.get(name):
            environment[name] = str(value)
    return {
        "name": str(config.name),
        "target_triple": config.target_triple or "",
        "unsupported": bool(config.unsupported),
        "pipefail": bool(config.pipefail),
        "is_standalone": bool(config.standalone_tests),
        "suffixes": sorted(config.suffixes),
        "excludes": sorted(config.excludes),
        "features": sorted(config.available_features),
        "source_root": config.test_source_root and os.path.abspath(config.test_source_root),
        "exec_root": config.test_exec_root and os.path.abspath(config.test_exec_root),
        "expansion_limit": limit,
        "retries": config.test_retry_attempts or 0,
        "timeout": lit_config.maxIndividualTestTime or None,
        "environment": environment,
        "substitutions": describe_substitutions(config.substitutions),
        "format": describe_format(config.test_format),
    }


def evaluate(files: tuple[str, ...], lit_config: LitConfig, settings: Json, defaults: Json) -> TestingConfig:
    """The last of `files`, applied to `settings`. The others supply the attributes that only Python knows."""
    if len(files) == 1:
        config = TestingConfig()
        lit.llvm.stand_in(lit_config, config)
    else:
        if files[:-1] not in evaluated:
            evaluate(files[:-1], lit_config, defaults, defaults)
        config = evaluated[files[:-1]].child()
    restore(config, copy.deepcopy(settings))
    lit_config.load_config(config, files[-1])
    evaluated[files] = config
    return config


def explain(error: BaseException, file: str) -> str:
    """Names the innermost line that is the user's."""
    own = (os.path.dirname(__file__), sys.base_prefix + os.sep + "lib", "<")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(own)]
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}"
    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else file
    return f"{place}: {error}" if isinstance(error, SystemExit) else f"{place}: {type(error).__name__}: {error}"


def main() -> None:
    # What a configuration prints or reads must not meet the requests and answers.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for line in requests:
        request = json.loads(line)
        lit_config = LitConfig(request["parameters"], request["settings"]["timeout"] or 0)
        answer: Json
        try:
            config = evaluate(tuple(request["files"]), lit_config, request["settings"], request["defaults"])
            answer = {"Ok": describe(config, lit_config)}
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a configuration may raise anything
            answer = {"Err": explain(error, request["files"][-1])}
        sys.stdout.flush()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
