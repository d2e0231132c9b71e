"""Imports a plug-in's file, and reads what a plug-in defines."""

from __future__ import annotations

import inspect
import itertools
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ._errors import PluginError, plugin_files
from ._library import as_text

LONGEST_VARIANT = 128  # in bytes

module_numbers = itertools.count()


def load(path: Path) -> ModuleType:
    module = ModuleType(f"fp8bench_plugin_{next(module_numbers)}")
    module.__file__ = str(path)
    plugin_files.add(str(path))
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


class Plugin:
    """A file's module, or the caller's own function, module or object."""

    def __init__(self, owner: object, is_file: bool) -> None:
        self._owner = owner
        self._is_file = is_file
        self._is_lone_function = callable(owner) and not isinstance(owner, type)

    def get(self, name: str, otherwise: Any = None) -> Any:
        return (
            vars(self._owner).get(name, otherwise) if self._is_file else getattr(self._owner, name, otherwise)
        )

    def function(self, op: str) -> Any:
        return self._owner if self._is_lone_function else self.get(op)

    def describe(self, ops: dict[str, list[str]]) -> dict[str, Any]:
        """`ops` has the tensors of each operation."""
        functions = {op: self._parameters(op, ops[op]) for op in self._operations(ops)}
        taken = set().union(*functions.values())
        # Until a function takes what they give, `prepare` and `VARIANTS` are the plug-in's own business.
        of_prepare = self.prepare_parameters() if "prepared" in taken else []
        label = self.get("VARIANT", "")
        if not isinstance(label, str):
            raise PluginError(f"VARIANT must be a string, not {type(label).__name__}")
        return {
            "variant": label,
            "functions": functions,
            "prepare": of_prepare,
            "variants": self._variants() if "variant" in {*taken, *of_prepare} else [],
            "claims": {name: as_text(value) for name, value in self._named("CLAIMS").items()},
        }

    def prepare_parameters(self) -> list[str]:
        if not callable(self.get("prepare")):
            raise PluginError("a function takes `prepared`, so there must be a function `prepare`")
        return list(parameters_of("prepare", self.get("prepare")))

    def _operations(self, ops: dict[str, list[str]]) -> list[str]:
        if not self._is_lone_function:
            return [op for op in ops if self.get(op) is not None]
        if (name := getattr(self._owner, "__name__", "")) in ops:
            return [name]
        tensors = parameters_of("it", self._owner).keys() & set().union(*ops.values())
        return [next((op for op in ops if tensors <= set(ops[op])), next(iter(ops)))]

    def _parameters(self, op: str, tensors: list[str]) -> list[str]:
        function = self.function(op)
        parameters = parameters_of(op, function)
        if self._is_file:
            return list(parameters)
        if code := getattr(getattr(function, "func", function), "__code__", None):
            plugin_files.add(code.co_filename)
        # A default is how a lambda or functools.partial binds a value of its own.
        ours = {*tensors, "case"}
        ours.update(
            name for name, source in (("prepared", "prepare"), ("variant", "VARIANTS")) if self.get(source)
        )
        return [name for name, each in parameters.items() if name in ours or each.default is each.empty]

    def _named(self, name: str) -> Mapping[str, object]:
        values = self.get(name, {})
        if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
            raise PluginError(f"{name} must be a dict whose keys are strings")
        return values

    def _variants(self) -> list[tuple[str, str]]:
        variants = self._named("VARIANTS")
        if not variants:
            raise PluginError(
                "a function takes `variant`, so there must be a dict VARIANTS that is not empty"
            )
        for name in variants:
            if not name.isprintable() or not 0 < len(name.encode()) <= LONGEST_VARIANT:
                raise PluginError(
                    f"VARIANTS: the name {name!r} must be 1 to {LONGEST_VARIANT} printable bytes"
                )
        return [(name, json_of(value)) for name, value in variants.items()]


def parameters_of(name: str, function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        raise PluginError(f"`{name}` is named after an operation, so it must be a Python function") from None
    for parameter in parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise PluginError(
                f"{name}() gets its arguments by name, so it cannot have the parameter '{parameter}'"
            )
    return parameters


def json_of(value: object) -> str:
    """An object such as a triton.Config becomes its attributes, and what JSON cannot hold becomes text."""

    def plain(other: object) -> object:
        return str(other) if callable(other) else getattr(other, "__dict__", None) or str(other)

    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except (TypeError, ValueError):
        return json.dumps(str(value))
