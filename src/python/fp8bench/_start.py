"""Runs the command in an interpreter that need not have this package, for Python plug-ins.

`fp8bench run --plugin FILE.py` starts it, as: python _start.py PROGRAM ARGUMENT...
"""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # Neither this folder nor the one above it goes on the path, since that may hold another environment.
    folder = Path(__file__).resolve().parent
    sys.path[:] = [each for each in sys.path if Path(each).resolve() != folder]
    spec = importlib.util.spec_from_file_location("fp8bench", folder / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules["fp8bench"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["fp8bench"])
    except OSError as error:
        print(f"fp8bench: {sys.executable} cannot load the program: {error}", file=sys.stderr)
        sys.exit(3)
    importlib.import_module("fp8bench._command").main(program=sys.argv.pop(1))
