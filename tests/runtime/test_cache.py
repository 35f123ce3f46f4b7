"""The kernel cache costs time when it fails, and never runs stale code."""

import os
import subprocess
import sys

import pytest

from algestim.runtime.files import write_atomically

KERNEL = """
from algestim.runtime.compiled import kernel
from helper import step

@kernel
def twice(x):
    return step(step(x))

import logging, sys
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.getLogger("algestim").setLevel("INFO")
print(twice(0))
"""
HELPER = "from algestim.runtime.compiled import inner\n\n@inner\ndef step(x):\n    return x + {}\n"


def start(folder, cache):
    environment = os.environ | {"ALGESTIM_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, str(folder / "main.py")]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_kernels_are_kept_until_their_source_changes(tmp_path):
    def printed(cache=tmp_path / "cache"):
        return start(tmp_path, cache).communicate()[0].splitlines()

    (tmp_path / "main.py").write_text(KERNEL)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    at_once = [start(tmp_path, tmp_path / "cache") for _ in range(2)]
    assert [run.communicate()[0].splitlines()[-1] for run in at_once] == ["2", "2"]
    assert printed() == ["2"]
    (tmp_path / "helper.py").write_text(HELPER.format(5))
    assert printed() == ["Compiling twice", "10"]
    for file in (tmp_path / "cache").rglob("*.kernel"):
        content = file.read_bytes()
        code = content.index(b"\x7fELF" if b"\x7fELF" in content else b"__text") + 64
        file.write_bytes(content[:code] + bytes(256) + content[code + 256 :])  # it still unpickles
    assert printed() == ["Compiling twice", "10"]
    assert printed() == ["10"]
    assert printed(tmp_path / "main.py" / "no folder can be made here") == ["Compiling twice", "10"]


@pytest.mark.parametrize(
    "change",
    [
        "numba.njit(lambda: 0)(); del numba.core.caching.NullCache",
        "del numba.core.compiler.CompileResult._reduce, numba.core.compiler.CompileResult._rebuild",
    ],
)
def test_kernels_compile_without_numbas_private_names(tmp_path, change):
    (tmp_path / "main.py").write_text(f"import numba\n{change}\n{KERNEL}")
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert start(tmp_path, tmp_path / "cache").communicate()[0].splitlines()[-1] == "2"


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(0o640)
    write_atomically(tmp_path / "a", "new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_atomically(tmp_path / "a", "old")
    with pytest.raises(UnicodeError):
        write_atomically(tmp_path / "a", "\udc80")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a", "old")]
