"""Finds what a loaded plug-in consists of, beside its own file."""

from __future__ import annotations

import ast
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from ._imports import places_of, top_of

SOURCE_SUFFIXES = {".py", ".so", ".cu", ".cuh", ".cpp", ".h", ".hpp"}


def is_installed(path: Path) -> bool:
    """Also in another environment, which a .pth file or PYTHONPATH may add to this one."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return any(path.is_relative_to(Path(folder).resolve()) for folder in folders)


def imported_by(source: Path) -> Iterator[str]:
    """Also inside its functions, which have not run yet."""
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):  # Python could not import it either
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (top_of(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0 and node.module:
            yield top_of(node.module)


def files_of(name: str) -> Iterator[Path]:
    """Of a module or a whole package, unless it is installed."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # it was made at run time
        return
    if spec is None or spec.origin in ("built-in", "frozen"):
        return
    for place in map(Path, places_of(spec)):
        if not is_installed(place):
            yield from place.rglob("*") if place.is_dir() else [place]


def sources_of(plugin: Path) -> list[Path]:
    """The modules that it imports and that are not installed, and those in its folder that it has loaded."""
    plugin = plugin.resolve()
    loaded = (
        Path(str(vars(each).get("__file__"))).resolve()
        for each in list(sys.modules.values())
        if hasattr(each, "__dict__")
    )
    pending = [
        plugin,
        *(each for each in loaded if each.is_relative_to(plugin.parent) and not is_installed(each)),
    ]
    found: set[Path] = set()
    names = {"torch"}  # even in a checkout of its own, which would take minutes to read
    while pending:
        source = pending.pop()
        if source in found or source.suffix not in SOURCE_SUFFIXES or not source.is_file():
            continue
        found.add(source)
        for name in set(imported_by(source) if source.suffix == ".py" else []) - names:
            names.add(name)
            pending.extend(files_of(name))
    return sorted(found - {plugin})


def custom_operators() -> dict[str, str]:
    """The file that defines each of PyTorch's. A second definition of a name silently replaces the first."""
    definitions = getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {})
    codes = {name: getattr(each._init_fn, "__code__", None) for name, each in definitions.items()}
    return {
        f"the PyTorch operator {name}": str(Path(code.co_filename).resolve())
        for name, code in codes.items()
        if code
    }
