"""Checks FP8 kernels against a bit-exact model of the tensor core, and races them beside cuBLASLt."""

from ._check import Verdict, assert_correct, check
from ._library import version
from ._report import Report
from ._run import GpuLost, Interrupted, run

__all__ = ["GpuLost", "Interrupted", "Report", "Verdict", "assert_correct", "check", "run"]
__version__ = version
