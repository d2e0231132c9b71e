"""Answers the library's requests about Python plug-ins."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._errors import PluginError, answer_for, summary
from ._imports import Imports
from ._library import digits_of, path_from
from ._load import Plugin, load
from ._sources import custom_operators, sources_of

if TYPE_CHECKING:
    from ._launch import OpenFunction


def version_of(module: str, *other_packages: str) -> str:
    """Empty if it is not installed. It imports nothing, since Triton takes a second and may not be needed."""
    from importlib import metadata

    if version := getattr(sys.modules.get(module), "__version__", None):
        return str(version)
    for package in (module, *other_packages):
        with contextlib.suppress(metadata.PackageNotFoundError):
            return str(metadata.version(package) or "")
    return ""


class Requests:
    """Has a method for each request. `contenders` are the caller's own objects, by name."""

    def __init__(self, contenders: Mapping[str, object]) -> None:
        self.handler = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(self._handle)
        self.progress = ""
        self._contenders = contenders
        self._modules: dict[Path, ModuleType] = {}
        self._handles = itertools.count()
        self._open: dict[int, OpenFunction] = {}
        self._file_of: dict[int, Path | None] = {}
        # For each row, the tensors that it last returned, by the address of the buffer that each stands for.
        self._returned: dict[tuple[str, str, str], dict[int, Any]] = defaultdict(dict)
        self._answer = ctypes.create_string_buffer(0)
        self._why_no_torch = ""
        self._imports: Imports | None = None

    def __enter__(self) -> None:
        """For a sweep in the caller's process, which goes on afterwards."""
        torch = sys.modules.get("torch")
        if torch is not None and torch.cuda.is_initialized():
            torch.cuda.empty_cache()

    def __exit__(self, *raised: object) -> None:
        if self._imports is not None:
            self._imports.close()
        try:
            if self._open:
                sys.modules["torch"].cuda.synchronize()
        except RuntimeError:
            # After a fault PyTorch ends the process when it frees a pool of memory, so none is ever freed.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._open))
            return
        for handle in list(self._open):
            self.close(handle)

    def _handle(self, text: bytes) -> int:
        """Returns the address of the answer."""
        try:
            request = json.loads(text)
            answer = {"value": getattr(self, request.pop("do"))(**request)}
        except BaseException as error:  # a plug-in's sys.exit() too
            answer = answer_for(error)
        self._answer = ctypes.create_string_buffer(
            json.dumps(answer, ensure_ascii=False).encode(errors="replace")
        )
        return ctypes.addressof(self._answer)

    def note_progress(self, text: str) -> None:
        self.progress = text

    def import_pytorch(self) -> None:
        if self._imports is not None:
            return
        try:
            import torch  # noqa: F401
        except Exception as error:
            self._why_no_torch = summary(error)
        self._imports = Imports()

    def versions(self) -> dict[str, str]:
        return {"pytorch": version_of("torch"), "triton": version_of("triton", "pytorch-triton")}

    def inspect(self, path: str, name: str, ops: dict[str, list[str]]) -> dict[str, Any]:
        if self._why_no_torch:
            raise PluginError(
                f"{sys.executable} cannot import PyTorch ({self._why_no_torch}); "
                "activate the environment that has it, or name its interpreter with --python"
            )
        file = path_from(path) if path else None
        return {
            **self._plugin(file, name).describe(ops),
            "search_path": [digits_of(folder) for folder in sys.path] if file else [],
            "sources": [digits_of(source) for source in (file, *sources_of(file))] if file else [],
            "singletons": custom_operators() if file else {},
        }

    def open(
        self, path: str, name: str, search_path: list[str], variant: str, device: int, **call: Any
    ) -> int:
        from ._launch import OpenFunction, use_device

        use_device(device)
        handle = next(self._handles)
        file = path_from(path) if path else None
        plugin = self._plugin(file, name, [str(path_from(folder)) for folder in search_path])
        self._open[handle] = OpenFunction(plugin, variant, self._returned[path, name, variant], **call)
        self._file_of[handle] = file
        return handle

    def prepare(self, handle: int, addresses: dict[str, int], stream: int) -> None:
        self._turn_to(self._file_of[handle])
        self._open[handle].prepare(addresses, stream)

    def launch(self, handle: int, addresses: dict[str, int], stream: int) -> None:
        self._turn_to(self._file_of[handle])  # a function may import, too
        self._open[handle].launch(addresses, stream)

    def mark_results(self, handle: int) -> int:
        return self._open[handle].mark_results()

    def collect(self, handle: int, addresses: dict[str, int], stream: int, mark: int | None = None) -> None:
        self._open[handle].collect(addresses, stream, mark)

    def close(self, handle: int) -> None:
        del self._file_of[handle]
        self._open.pop(handle).close()

    def _turn_to(self, file: Path | None, search_path: list[str] | None = None) -> None:
        assert self._imports is not None
        self._imports.turn_to(file, search_path)

    def _plugin(self, file: Path | None, name: str, search_path: list[str] | None = None) -> Plugin:
        self._turn_to(file, search_path)
        if file is None:
            return Plugin(self._contenders[name], is_file=False)
        if file not in self._modules:
            self._modules[file] = load(file)
        return Plugin(self._modules[file], is_file=True)
