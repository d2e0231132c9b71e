"""Tests of the installed package. Those that ask for `gpu` are skipped without one."""

import os
import signal
from pathlib import Path

import pytest
import torch


@pytest.fixture
def gpu():
    if not torch.cuda.is_available():
        (pytest.fail if os.environ.get("FP8BENCH_REQUIRE_GPU") else pytest.skip)("no GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def checkout():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
