"""Keeps the plug-ins' modules apart, so that each gets what it would get as a script of its own."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType


def top_of(module_name: str) -> str:
    return module_name.partition(".")[0]


def places_of(spec: ModuleSpec | None) -> tuple[str, ...]:
    """A package's folders, or a module's file."""
    if spec is None:
        return ()
    places = spec.submodule_search_locations or [spec.origin or ""]
    return tuple(os.path.realpath(place) for place in places if place)


class Imports:
    """One plug-in at a time has its search path in sys.path, and its modules in sys.modules.

    A module is shared where two plug-ins would find the same file, since libraries such as Triton cannot be
    imported twice. So is whatever was imported before this object was made.
    """

    def __init__(self) -> None:
        self._common_path = list(sys.path)
        self._common_names = {top_of(name) for name in sys.modules}
        self._plugin: Path | None = None
        self._search_paths: dict[Path | None, list[str]] = {}
        self._shelf: dict[tuple[str, tuple[str, ...]], dict[str, ModuleType]] = {}
        sys.meta_path.insert(0, self)

    def turn_to(self, plugin: Path | None, search_path: list[str] | None = None) -> None:
        """`search_path` is what the plug-in makes of sys.path, where an earlier process has shown that.

        None stands for the process's own modules.
        """
        if plugin == self._plugin:
            return
        self._search_paths[self._plugin] = list(sys.path)
        if plugin is not None:
            self._search_paths.setdefault(plugin, search_path or [str(plugin.parent), *self._common_path])
        names = {top_of(name) for name in sys.modules} | {name for name, _ in self._shelf}
        for name in names - self._common_names:
            old, new = (
                places_of(self._find(name, each, self._search_paths[each])) for each in (self._plugin, plugin)
            )
            if old != new:
                family = [each for each in sys.modules if top_of(each) == name]
                self._shelf[name, old] = {each: sys.modules.pop(each) for each in family}
                sys.modules.update(self._shelf.pop((name, new), {}))
        sys.path[:] = self._search_paths[plugin]
        self._plugin = plugin

    def close(self) -> None:
        self.turn_to(None)
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """As a finder of sys.meta_path: a plug-in may be named after the library that it imports."""
        if self._plugin is None or name != self._plugin.stem:
            return None
        return self._find(name, self._plugin, sys.path)

    @staticmethod
    def _find(name: str, plugin: Path | None, search_path: list[str]) -> ModuleSpec | None:
        if plugin is not None and name == plugin.stem:
            search_path = [
                folder for folder in search_path if Path(folder).resolve() != plugin.parent.resolve()
            ]
        return PathFinder.find_spec(name, search_path)
