"""The wheel as it is installed."""

import importlib.metadata
import subprocess
import sys
import sysconfig
from pathlib import Path

import fp8bench
import pytest

COMMAND = Path(sysconfig.get_path("scripts"), "fp8bench")
FOLDER = Path(fp8bench.__file__).parent


def output_of(*words, **options):
    return subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ).stdout


def test_one_typed_file_serves_every_python():
    distribution = importlib.metadata.distribution("fp8bench")
    assert "Tag: py3-none-linux_" in distribution.read_text("WHEEL")
    assert (distribution.version, distribution.requires) == (fp8bench.__version__, None)
    assert (FOLDER / "py.typed").exists()


def test_it_links_neither_python_nor_pytorch_nor_the_toolkit():
    libraries = output_of("ldd", FOLDER / "libfp8bench_hosted.so", env={})
    assert "libc.so" in libraries and "not found" not in libraries
    assert not any(f"\t{name}" in libraries for name in ("libpython", "libtorch", "libc10", "libcu", "libnv"))
    assert "libfmt" not in libraries or f"=> {FOLDER}/libfmt" in libraries


def test_importing_it_imports_no_framework():
    script = "import fp8bench, sys; print({'torch', 'numpy'} & set(sys.modules))"
    assert output_of(sys.executable, "-c", script) == "set()\n"


def test_the_command_has_its_own_configs_and_its_exit_codes():
    assert f"shipped config {FOLDER}/configs/smoke.json" in output_of(COMMAND, "plan", "smoke")
    assert subprocess.run([COMMAND, "run", "--no-such-flag"]).returncode == 2


def test_plugins_run_in_its_own_interpreter_or_the_named_one():
    Path("mine.py").write_text("import sys; print('in', sys.prefix)\ndef gemm(x): pass")
    words = [COMMAND, "run", "--shapes", "2x16x16", "--device", "cpu", "--plugin", "mine.py"]
    assert f"in {sys.prefix}\n" in output_of(*words, env={"PATH": "/usr/bin"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    assert "other/bin/python cannot import PyTorch" in output_of(*words, "--python", "other/bin/python")


@pytest.mark.usefixtures("gpu")
def test_cublaslt_is_that_of_nvidias_package():
    script = """if True:
        import fp8bench
        assert fp8bench.run(shapes="16x256x256", no_timing=True).rows[1]["status"] == "pass"
        print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcublasLt" in line})
    """
    files = importlib.metadata.files("nvidia-cublas")
    expected = next(file.locate().resolve() for file in files if "libcublasLt.so" in file.name)
    assert output_of(sys.executable, "-c", script) == f"{expected}\n"
