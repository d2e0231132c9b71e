"""python -m fp8bench ARGUMENT..."""

from ._command import main

main()
