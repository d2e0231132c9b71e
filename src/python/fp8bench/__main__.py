"""python -m fp8bench ARGUMENT..."""

import sys

from ._command import main

sys.exit(main())
